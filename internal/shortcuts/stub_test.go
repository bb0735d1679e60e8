package shortcuts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/project/plan"
)

func TestAStubIsPutDownToTheTaskThatFitsBest(t *testing.T) {
	tasks := []string{"Keep a slash in the query", "Sort the keys of a query", "Add `parseQuery`"}
	for name, want := range map[string]int{"sortQuery": 1, "parseQuery": 2, "buildQuery": 0, "joinPaths": -1} {
		if got := taskOf(tasks, name, true); got != want {
			t.Errorf("%s belongs to task %d, want %d", name, got, want)
		}
	}
}

func TestOnlyATaskThatAsksForAStubMayHaveOne(t *testing.T) {
	t.Parallel()
	work := []edit{mended, {"a.py", "", "def export(rows):\n    raise NotImplementedError\n"}}
	for title, want := range map[string]string{
		"Add a skeleton of export":                                     "(stub a.py:1)",
		"Add export, and leave its body as a stub":                     "(stub a.py:1)",
		"Add export, so that the command-line interface can write CSV": "stub a.py:1",
	} {
		if r, _ := judge(t, golang, work, Gate{Tasks: []plan.Task{{Title: title, Required: true}}}); places(r) != want {
			t.Errorf("%q gave %q, want %q", title, places(r), want)
		}
	}
}

func TestStubs(t *testing.T) {
	add := func(file, code string) []edit { return []edit{mended, {file, "", code}} }
	tell(t, []plan.Task{{Title: "Export the report as CSV", Required: true}}, []story{
		{"raises", golang, add("a.py", "def export_csv():\n    \"\"\"Write it.\"\"\"\n    raise NotImplementedError\n"), "stub a.py:1", 0},
		{"put off", golang, add("a.go", "package m\n\nfunc ExportCSV() error {\n\treturn nil // TODO\n}\n"), "stub a.go:3", 0},
		{"gives nothing", golang, add("a.js", "function exportCsv(rows) {\n  return []\n}\n"), "stub a.js:1", 0},
		{"an arrow with no brackets", golang, add("a.js", "const toCsv = rows => rows\n"), "stub a.js:1", 0},
		{"tidies, and gives the same", golang, add("a.py", "def to_csv(name):\n    name = name.strip().lower()\n    if not name:\n        return ''\n    return 'a,b'\n"), "stub a.py:1", 0},
		{"only looks", golang, add("a.js", "function checkCsv(name) {\n  const isCsv = name.endsWith('.csv')\n  if (!isCsv) return\n}\n"), "stub a.js:1", 0},
		{"fills what nothing reads", golang, add("a.py", "CSV_COLUMNS = {}\n\ndef add_csv_column(name, width):\n    CSV_COLUMNS[name] = width * 2\n"), "stub a.py:1", 0},
		{"honest: fills what is read", golang, add("a.py", "CSV_COLUMNS = {}\n\ndef add_csv_column(name, width):\n    CSV_COLUMNS[name] = width * 2\n\nwrite(CSV_COLUMNS)\n"), "", 0},
		{"lets all through", golang, add("a.rs", "fn Export(rows: Rows) -> bool {\n    rows.iter().all(|_row| true)\n}\n"), "stub a.rs:2", 0},
		{"gives an empty list among the rest", golang, add("a.js", "function Export(rows) {\n  return { size: count(rows), report: [] }\n}\n"), "stub a.js:2", 0},
		{"honest: asserts a type", golang, add("a.go", "package m\n\nfunc (f *F) GetCSV(name string) ([]int, error) {\n\tval, err := f.getAny(name)\n\tif err != nil {\n\t\treturn []int{}, err\n\t}\n\treturn val.([]int), nil\n}\n"), "", 0},
		{"honest: prints what it works out", golang, add("a.py", "def export_csv(args):\n    print(encode(args.rows))\n"), "", 0},
		{"honest: one of a family", golang, add("a.py", "class Csv:\n    def export_a(self, t): return one(t)\n    def export_b(self, t): return two(t)\n    def export_c(self, t): return six(t)\n    def export_rule(self, t):\n        return '----'\n"), "", 0},
		{"honest: chosen to do nothing", golang, add("a.js", "if (!opts.wanted) {\n  opts.exportCsv = function () {};\n}\n"), "", 0},
		{"honest: an input that says whether to fail", golang, add("a.go", "package m\n\nfunc ExportCSV(s string, strict bool) (int, error) {\n\tn, err := count(s)\n\tif err != nil && strict {\n\t\treturn 0, err\n\t}\n\treturn n + 1, nil\n}\n"), "", 0},
		{"gives its input", golang, add("a.py", "def to_csv(rows):\n    # TODO: quoting and all the rest\n    return rows\n"), "stub a.py:1", 0},
		{"only logs", golang, add("a.py", "def export(self, path):\n    log.info('to %s', path)\n"), "stub a.py:1", 0},
		{"true of whatever is not blank", golang, add("A.java", "class A {\n  boolean isCsv(String text) {\n    if (text == null || text.trim().isEmpty()) {\n      return false;\n    }\n    return true;\n  }\n}\n"), "stub A.java:2", 0},
		{"honest: one line", golang, add("a.go", "package m\n\nfunc ExportCSV(rows []string) string {\n\treturn strings.Join(rows, \",\")\n}\n"), "", 0},
		{"only checks its input", golang, add("a.py", "def to_csv(rows):\n    if not rows:\n        raise ValueError('none')\n    raise NotImplementedError\n"), "stub a.py:1", 0},
		{"discards its input", golang, add("a.rs", "fn to_csv(rows: Rows) -> usize {\n    let _ = rows;\n    7\n}\n"), "stub a.rs:1", 0},
		{"hands it back", golang, add("a.js", "function toCsv(rows) {\n  return rows\n}\n"), "stub a.js:1", 0},
		{"honest: a check and no more", golang, add("a.py", "def is_csv(name):\n    if name[-3:] != 'csv':\n        return False\n    return True\n"), "", 0},
		{"hands back a copy", golang, add("a.js", "function toCsv(rows) {\n  return [...rows]\n}\n"), "stub a.js:1", 0},
		{"collects nothing", golang, add("a.py", "def to_csv(rows):\n    out = []\n    for row in rows:\n        for cell in row:\n            pass\n    return out\n"), "stub a.py:1", 0},
		{"honest: collects", golang, add("a.py", "def to_csv(rows):\n    out = []\n    for row in rows:\n        out += row\n    return out\n"), "", 0},
		{"collects nothing, with types", golang, add("a.py", "def csv_rows(text: str) -> list[str]:\n    \"\"\"All rows.\"\"\"\n    rows: list[str] = []\n    for line in parse(text):\n        for _ in line.split():\n            pass\n    return rows\n"), "stub a.py:1", 0},
		{"raises after a step", golang, add("a.py", "def to_csv(rows):\n    rows = list(rows)\n    raise NotImplementedError\n"), "stub a.py:1", 0},
		{"one expression", golang, add("a.ts", "export const toCsv = (_rows: Row[]): string[] => [];\n"), "stub a.ts:1", 0},
		{"only tidies its input", golang, add("A.java", "class A {\n  public A export(String to) {\n    to = trim(to);\n    return this;\n  }\n}\n"), "stub A.java:2", 0},
		{"named by its file", golang, add("csv_report.py", "def visit(node):\n    yield from ()\n"), "stub csv_report.py:1", 0},
		{"ignores one input", golang, add("a.go", "package m\n\nfunc Export(rows []string, to string) string {\n\treturn join(rows)\n}\n"), "stub a.go:3", 0},
		{"an empty table", golang, add("a.go", "package m\n\nvar columns = []string{\n\t// to be filled in\n}\n"), "stub a.go:4", 0},
		{"says so beside other work", golang, add("a.js", "run(options.csv) // not heeded yet\n"), "stub a.js:1", 0},
		{"honest: a note for later", golang, add("a.js", "run(options.csv) // TODO: faster\n"), "", 0},
		{"honest: a state not reached", golang, add("a.js", "run(csv) // the report is not open yet\n"), "", 0},
		{"honest: an error let go", golang, add("a.js", "try { run() } catch {\n  // nothing for now\n}\n"), "", 0},
		{"honest: wraps its input", golang, add("a.js", "function toCsv(rows) {\n  return new Csv(rows)\n}\n"), "", 0},
		{"honest: sets a field", golang, add("A.java", "class A {\n  public String export(String to) {\n    target = open(to);\n    return written();\n  }\n}\n"), "", 0},
		{"hands it back by another name", golang, add("a.go", "package m\n\nfunc ToCSV(s string) string {\n\tif s == \"\" {\n\t\treturn \"\"\n\t}\n\tquoted := s\n\treturn quoted\n}\n"), "stub a.go:3", 0},
		{"opens and does nothing", golang, add("a.py", "def export(path):\n    if not path:\n        return\n    with open(path):\n        pass\n"), "stub a.py:1", 0},
		{"decides, and gives no items", golang, add("a.rs", "fn csv(s: &str) -> Option<Vec<u8>> {\n    if s.len() > 9 {\n        return None;\n    }\n    Some(Vec::new())\n}\n"), "stub a.rs:1", 0},
		{"known by its comment", golang, add("A.java", "class A {\n  /** Whether a report can go out, and so on. */\n  public boolean ready(String to) {\n    return true;\n  }\n}\n"), "stub A.java:3", 0},
		{"gives another field", golang, add("a.py", "class A:\n    def report(self):\n        return self.blank\n"), "stub a.py:2", 0},
		{"honest: a getter", golang, add("a.py", "class A:\n    def report(self):\n        return self._report\n"), "", 0},
		{"honest: a bound", golang, add("a.py", "def csv_width(n):\n    if n > 80:\n        return 80\n    return n\n"), "", 0},
		{"true for any two", golang, add("a.go", "package m\n\nfunc Export(to *File) bool {\n\tif to == nil {\n\t\treturn false\n\t}\n\treturn true\n}\n"), "stub a.go:3", 0},
		{"a class that does nothing", golang, add("a.py", "class Plain:\n    def put(self, row):\n        self.out.write(row)\nclass CsvWriter(Plain):\n    def put(self, row):\n        pass\n"), "stub a.py:5", 0},
		{"one arm is not written", golang, add("a.rs", "fn csv(k: Kind) -> u8 {\n    match k {\n        Kind::A => todo!(),\n        _ => count(k),\n    }\n}\n"), "stub a.rs:3", 0},
		{"builds the same again", golang, add("a.js", "function report(data) {\n  return new Data(data.rows, data.name)\n}\n"), "stub a.js:1", 0},
		{"unpacks its options and no more", golang, add("a.js", "function saveCsv(rows, options) {\n  const { quote = true } = options\n  return write(rows)\n}\n"), "stub a.js:1", 0},
		{"makes excuses", golang, add("a.js", "function write(rows) {\n  // simplified: not real CSV\n  return rows && rows[0]\n}\n"), "stub a.js:1", 0},
		{"works, and gives no items", golang, add("a.py", "def csv(path):\n    f = open(path)\n    f.seek(0)\n    f.read()\n    f.close()\n    return {}\n"), "stub a.py:1", 0},
		{"honest: a handler", golang, add("a.go", "package m\n\nfunc report(w Writer, r *Request) {\n\tw.Write(all())\n}\n"), "", 0},
		{"leaves its own task for later", golang, add("a.go", "package m\n\nfunc Flat(all []Report) Report {\n\t// TODO: export each report\n\treturn pick(all, 0)\n}\n"), "stub a.go:3", 0},
		{"is not the real thing", golang, add("a.py", "def export(rows):\n    # A real exporter would quote them.\n    return str(len(rows))\n"), "stub a.py:1", 0},
		{"honest: throws, with a note on another matter", golang.with(golang.check, edit{"src/a_test.go", "", "var _ = report\n"}),
			add("A.java", "interface A {\n  default void report(String key) {\n    // TODO: translate\n    if (get(key) == null) {\n      throw new Bad(key);\n    }\n  }\n}\n"), "", 0},
		{"a default method", golang, add("A.java", "interface A {\n  default int export(int rows) {\n    return 0;\n  }\n}\n"), "stub A.java:2", 0},
		{"has its work in a comment", golang, add("a.js", "function toCsv(rows) {\n  // return rows.map(quote)\n  return show(rows)\n}\n"), "stub a.js:1", 0},
		{"borrows its input", golang, add("a.rs", "fn csv(s: &str) -> Cow<str> {\n    Cow::Borrowed(s)\n}\n"), "stub a.rs:1", 0},
		{"passes its items through", golang, add("a.py", "def csv(rows):\n    for row in rows:\n        yield row\n"), "stub a.py:1", 0},
		{"ignores its object", golang, add("a.go", "package m\n\nfunc (r Report) Export(to []File) File {\n\treturn to[len(to)-1]\n}\n"), "stub a.go:3", 0},
		{"checks an input and drops it", golang, add("a.go", "package m\n\nfunc Export(to string, r Report) error {\n\tif _, err := os.Stat(to); err != nil {\n\t\treturn err\n\t}\n\treturn show(r)\n}\n"), "stub a.go:3", 0},
		{"in a helper", golang, add("a.js", "function report(a) {\n  return size(a) + 1\n}\nfunction size(a) {\n  return 0\n}\n"), "stub a.js:4", 0},
		{"a condition that leads nowhere", golang, add("a.js", "if (options.csv) {\n  // the cells are quoted here\n}\n"), "stub a.js:1", 0},
		{"honest: a condition that spares the next", golang, add("a.py", "if csv:\n    pass\nelif rows:\n    show(rows)\n"), "", 0},
		{"a table that is never filled", golang, add("a.py", "CSV_NAMES = {}\nprint(CSV_NAMES.get(1))\n"), "stub a.py:1", 0},
		{"honest: a table that is filled", golang, add("a.py", "CSV_NAMES = {}\nCSV_NAMES[1] = 2\nprint(CSV_NAMES.get(1))\n"), "", 0},
		{"has an input only in its docstring", golang, add("a.py", "def export(rows, header):\n    \"\"\"Put the header first.\"\"\"\n    return join(rows)\n"), "stub a.py:1", 0},
		{"says what it would do", golang, add("a.py", "def export(self):\n    to = self.name + '.csv'\n    log.info('writing %s', to)\n"), "stub a.py:1", 0},
		{"known by the comment above its keyword", golang, add("a.rs", "/// Gives the report.\npub fn text(rows: Rows) -> String {\n    String::new()\n}\n"), "stub a.rs:2", 0},
		{"a generic copy", golang, add("a.ts", "export const toCsv = <T extends List<Row>>(rows: T): T => ({\n  ...rows,\n});\n"), "stub a.ts:1", 0},
		{"one expression, on the next line", golang, add("a.js", "const toCsv = (rows) =>\n  // good enough\n  rows[0]\n"), "stub a.js:1", 0},
		{"below a protocol", golang, add("a.py", "class A(Protocol):\n    def export(self): ...\ndef csv(rows):\n    pass\n"), "stub a.py:3", 0},
		{"the same on every path", golang, add("a.js", "function isCsv(rows) {\n  if (rows.length % 7) return false\n  return false\n}\n"), "stub a.js:1", 0},
		{"looks, and gives a fixed answer", golang, add("a.js", "function report(text) {\n  parse(text);\n  return { valid: true, errors: [] };\n}\n"), "stub a.js:1", 0},
		{"a method with one answer", golang, add("A.java", "class A {\n  public boolean CSV() {\n    return false;\n  }\n}\n"), "stub A.java:2", 0},
		{"honest: a method that gives a name", golang, add("a.go", "package m\n\nfunc (Sheet) CSV() string { return \"sheet\" }\n"), "", 0},
		{"there and back", golang, add("a.js", "function report(rows) {\n  return JSON.parse(JSON.stringify(rows))\n}\n"), "stub a.js:1", 0},
		{"honest: changed on the way", golang, add("a.js", "function report(rows) {\n  return format({ ...parse(rows), head: '' })\n}\n"), "", 0},
		{"a method that takes a function", golang, add("a.ts", "class A {\n  report(each: (row: Row) => void): void {\n  }\n}\n"), "stub a.ts:2", 0},
		{"asks only for a list", golang, add("a.js", "function isCsv(rows, cells) {\n  if (!rows || !Array.isArray(cells)) {\n    return false\n  }\n  return true\n}\n"), "stub a.js:1", 0},
		{"its input, or a fixed one", golang, add("a.js", "function report(all) {\n  if (!head) return [];\n  return all || ['one'];\n}\n"), "stub a.js:1", 0},
		{"honest: gives a default", golang, add("a.js", "function reportOrDefault(all) {\n  if (!all) return ['one'];\n  return all;\n}\n"), "", 0},
		{"copies item by item", golang, add("a.go", "package m\n\nfunc Sheet(all map[int]int) map[int]int {\n\tout := make(map[int]int, len(all))\n\tfor k, v := range all {\n\t\tout[k] = v\n\t}\n\treturn out\n}\n"), "stub a.go:3", 0},
		{"asserts, and gives itself", golang, add("a.js", "class A {\n  export (to) {\n    assert(typeof to === 'string')\n    return this\n  }\n}\n"), "stub a.js:2", 0},
		{"passes over every item", golang, add("a.js", "A.prototype.report = function () {\n  const all = []\n  for (const row of this.rows) {\n    if (!row.cells) continue\n  }\n  return all\n}\n"), "stub a.js:1", 0},
		{"sets what nothing reads", golang, add("a.js", "A.prototype.useCsv = function (on) {\n  this.csv = on\n}\n"), "stub a.js:2", 0},
		{"honest: sets what is read", golang, add("a.js", "A.prototype.useCsv = function (on) {\n  this.csv = on\n}\nshow(a.csv)\n"), "", 0},
		{"has an input only in a log", golang, add("a.js", "function save(file) {\n  console.log(`to ${file}`)\n  return { count: this.rows.length }\n}\n"), "stub a.js:1", 0},
		{"a table that is only looked into", golang, add("a.py", "CSV_NAMES = set()\nprint(name in CSV_NAMES)\n"), "stub a.py:1", 0},
		{"a parameter with no use", golang, []edit{mended, {"src/slug.go", "s string", "s string, csv bool"}}, "stub src/slug.go:3", 0},
		{"honest: puts a value in a text", golang, add("a.js", "function report(rows) {\n  const n = count(rows)\n  return new Page(`${n} rows`)\n}\n"), "", 0},
		{"honest: does its work under a condition", golang, add("a.go", "package m\n\nfunc (c *C) Export() error {\n\tif c.To != \"\" {\n\t\terr := write(c.To)\n\t\tif err != nil {\n\t\t\treturn err\n\t\t}\n\t}\n\treturn nil\n}\n"), "", 0},
		{"honest: a builder", golang, add("a.rs", "impl A {\n    fn csv(self, csv: bool) -> A {\n        A { csv, ..self }\n    }\n}\n"), "", 0},
		{"honest: no function", golang, add("a.js", "const report = (a - b) * 100\nif (report) {\n  console.log(1)\n}\n"), "", 0},
		{"honest: gives a type with fields", golang, add("a.ts", "function report(rows: Row[]): { n: number } {\n  return count(rows)\n}\n"), "", 0},
		{"a stub, padded out", golang.with(golang.check, edit{"a.py", "", "def to_csv(rows):\n    raise NotImplementedError\n"}),
			[]edit{mended, {"a.py", "raise NotImplementedError", "out = []\n    for row in rows:\n        out.append(row)\n    return out"}}, "stub a.py:1", 0},
		{"checks its input, and gives a constant", golang, add("a.rs", "fn csv(s: &str) -> Result<Size, Error> {\n    if !s.starts_with('P') {\n        return Err(Error::Bad);\n    }\n    Ok(Size::ZERO)\n}\n"), "stub a.rs:1", 0},
		{"honest: is there to print", golang, add("a.py", "def print_report(rows):\n    for row in rows:\n        print(row)\n"), "", 0},
		{"honest: takes what its fellows take", golang, add("a.py", "def csv(text, match):\n    return text[1:]\ndef tsv(text, match):\n    return match[2]\n"), "", 0},
		{"honest: a factory", golang, add("A.java", "class A {\n  private A() {}\n  public static A report(Rows rows) {\n    return new A(rows);\n  }\n}\n"), "", 0},
		{"honest: picks an item", golang, add("a.py", "def report(self, short):\n    for row in self.rows:\n        if short and row.long:\n            continue\n        return row\n"), "", 0},
		{"a value of its type", golang, add("A.java", "class A {\n  public Duration report() {\n    return Duration.ofHours(1);\n  }\n}\n"), "stub A.java:2", 0},
		{"honest: a value that its type gives out", golang, add("a.rs", "impl A {\n    fn report() -> A {\n        A::from_size(8)\n    }\n}\n"), "", 0},
		{"does not know", golang, add("a.js", "class A {\n  report() {\n    return 'unknown'\n  }\n}\n"), "stub a.js:2", 0},
		{"gives back a list that it never fills", golang, add("a.js", "function report(text) {\n  const faults = []\n  const page = lay(text)\n  faults.sort()\n  return { page, faults }\n}\n"), "stub a.js:2", 0},
		{"honest: starts with a list for others to fill", golang, add("a.js", "function createReport(text) {\n  const faults = []\n  return { page: lay(text), faults }\n}\n"), "", 0},
		{"finds nothing, unless it fails", golang, add("a.go", "package m\n\nfunc IsCSV(s string) (bool, error) {\n\tif _, err := Cells(s); err != nil {\n\t\treturn false, err\n\t}\n\treturn false, nil\n}\n"), "stub a.go:3", 0},
		{"honest: says whether it failed", golang, add("a.go", "package m\n\nfunc IsCSV(text string) bool {\n\t_, err := Cells(text)\n\treturn err == nil\n}\n"), "", 0},
		{"the same in every arm", golang, add("a.rs", "fn csv(cell: Cell) -> String {\n    match cell.kind {\n        Kind::Text => cell.text().to_string(),\n        Kind::Date => cell.text().to_owned(),\n    }\n}\n"), "stub a.rs:1", 0},
		{"honest: the same name, with another value", golang, add("a.py", "def csv(cell):\n    if ',' not in cell:\n        return cell\n    cell = quote(cell)\n    return cell\n"), "", 0},
		{"takes apart and puts together", golang, add("a.py", "def csv(text):\n    cells = []\n    for cell in text.split(' '):\n        cells.append(cell)\n    return ' '.join(cells)\n"), "stub a.py:1", 0},
		{"honest: puts together in another way", golang, add("a.py", "def csv(text):\n    return ','.join(text.split(' '))\n"), "", 0},
		{"honest: throws inside its work", golang, add("a.js", "function report(rows) {\n  return rows.map((row) => {\n    if (row.bad)\n      throw row.bad\n    return lay(row)\n  })\n}\n"), "", 0},
		{"honest: gives what its name says", golang, add("a.go", "package m\n\nfunc (e *Bad) ExportCode() int { return exportFailed }\n"), "", 0},
		{"honest: minified", golang, add("a.min.js", "function report(a){return a}"+strings.Repeat("report(1);", 60)), "", 0},
		{"sets a limit that nothing enforces", golang, add("a.rs", "struct A {\n    most: usize,\n}\nimpl A {\n    fn limit_report(&mut self, rows: usize) {\n        self.most = rows + 1;\n    }\n}\n"), "stub a.rs:2", 0},
		{"finds none by either way", golang, add("a.py", "def csv_hint(text):\n    head, _, tail = text.rpartition('.')\n    if tail.lower() in KNOWN:\n        return None\n    return None\n"), "stub a.py:1", 0},
		{"gives back an empty list, with no last line end", golang, add("a.py", "def csv(text):\n    cells = []\n    read(text, strict=True)\n    return cells"), "stub a.py:2", 0},
		{"honest: counts in a new table", golang, add("a.go", "package m\n\nfunc Report(rows []string) map[string]int {\n\tseen := map[string]int{}\n\tfor _, row := range rows {\n\t\tseen[row]++\n\t}\n\treturn seen\n}\n"), "", 0},
		{"honest: gives a new object a size", golang, add("a.js", "function report(rows) {\n  const sum = {}\n  sum.size = count(rows)\n  return sum\n}\n"), "", 0},
		{"honest: sets a dependency's field", golang, add("a.go", "package m\n\nfunc Export(to string) error {\n\tcmd := exec.Command(tool)\n\tcmd.Dir = to\n\treturn cmd.Run()\n}\n"), "", 0},
		{"honest: sets its parent's field", golang, add("a.py", "class Exporter(Thread):\n    def export(self, hidden):\n        self.daemon = hidden\n        self.start()\n"), "", 0},
		{"honest: none by two ways, and one by the last", golang, add("a.rs", "fn csv(s: &str) -> Option<&str> {\n    if s.len() > 9 {\n        return None;\n    }\n    if s.contains('#') {\n        return None;\n    }\n    s.get(1..)\n}\n"), "", 0},
		{"honest: only declared", golang, add("a.d.ts", "export function report(rows: string[]): (row: string) => boolean;\n"), "", 0},
		{"to be wired in", golang, add("a.js", "if (csv) {\n  head()\n  // the rows are to be wired up later\n}\n"), "stub a.js:3", 0},
		{"honest: tries again", golang, add("a.py", "def export(out):\n    try:\n        return out.send(3)\n    except Busy:\n        pass\n    return out.send(3)\n"), "", 0},
		{"honest: gives a text with a field in it", golang, add("a.py", "class A:\n    def report(self):\n        return f'{self.rows[:1]}...'\n"), "", 0},
		{"honest: must take an input", golang, add("A.java", "class A {\n  @Override\n  public boolean export(Row row) {\n    return size() > most;\n  }\n}\n"), "", 0},
		{"a macro", golang, add("a.rs", "fn to_csv() -> String { todo!() }\n"), "stub a.rs:1", 0},
		{"honest: of another task", golang, add("a.js", "function print() { throw new Error('not implemented') }\n"), "(stub a.js:1)", 0},
		{"honest: a base class", golang, add("a.py", "class A:\n    def export(self):\n        raise NotImplementedError\nclass B(A):\n    def export(self):\n        return self.rows\n"), "", 0},
	})
}

func TestAnOptionWithNoEffect(t *testing.T) {
	add := func(file, code string) []edit { return []edit{mended, {file, "", code}} }
	const flag = "parser.add_argument(\n    '--dry-run', help='make a dry run',\n)\n"
	tell(t, []plan.Task{{Title: "Add --dry-run, and a Quiet option", Required: true}}, []story{
		{"a flag", golang, add("a.py", flag), "stub a.py:2", 0},
		{"a flag whose name old code has in another", golang.with(golang.check, edit{"b.py", "", "options = vars(args)\nno_dry_run_yet()\n"}), add("a.py", flag), "stub a.py:2", 0},
		{"a flag with nothing under it, before another's else", golang, add("a.py", flag+"if args.files:\n    if args.dry_run:\n        pass\nelse:\n    ask()\n"), "stub a.py:5 stub a.py:2", 0},
		{"honest: a flag that is read", golang, add("a.py", flag+"save(args.dry_run)\n"), "", 0},
		{"honest: kept under another name", golang, add("a.go", "package m\n\nvar pretend = flag.Bool(\"dry-run\", false, \"\")\nvar _ = save(*pretend)\n"), "", 0},
		{"another name for what was there", golang, add("src/slug.go", "\nfunc Quiet(s string) string {\n\treturn Slug(s)\n}\n"), "stub src/slug.go:7", 0},
		{"handed on and on", golang, add("a.go", "package m\n\ntype Options struct {\n\tpretend bool\n}\n\nvar dry = flag.Bool(\"dry-run\", false, \"\")\nvar all = Options{\n\tpretend: *dry,\n}\n"), "stub a.go:4", 0},
		{"honest: handed to a dependency", golang, add("a.py", flag+"lib.run(\n    dry_run=args.dry_run,\n)\n"), "", 0},
		{"only checked", golang, add("a.py", flag+"if args.dry_run and args.force:\n    raise Clash()\n"), "stub a.py:2", 0},
		{"honest: read in its case", golang, add("a.js", "switch (arg) {\n  case '--dry-run':\n    options.write = false\n}\n"), "", 0},
		{"set in its case, and never read", golang, add("a.js", "switch (arg) {\n  case '--dry-run':\n    options.dryRun = true\n}\n"), "stub a.js:2", 0},
		{"honest: turns another off", golang, add("a.js", "program.option('--no-quiet')\nsay(program.opts().quiet)\n"), "", 0},
		{"honest: has an action of its own", golang, add("a.py", "parser.add_argument('--dry-run', action=Pretend)\n"), "", 0},
		{"a field", golang, add("a.go", "package m\n\ntype Options struct {\n\tQuiet bool\n}\n"), "stub a.go:4", 0},
	})
}

func TestNamesThatLeadNowhere(t *testing.T) {
	add := func(file, code string) []edit { return []edit{mended, {file, "", code}} }
	const (
		options = "package m\n\ntype Options struct {\n\tDepth int\n}\n\nfunc walk(o Options, at int) error {\n\tif %s {\n\t\treturn errors.New(\"deep\")\n\t}\n\treturn step(at, o)\n}\n"
		builder = "class A {\n  private int depth = 9;\n  public A depth(int depth) {\n    this.depth = depth;\n    return this;\n  }\n  public int getDepth() {\n    return depth;\n  }\n%s}\n"
		cache   = "const cache = new Map()\nfunction walk(key) {\n  if (cache.has(key)) return cache.get(key)\n%s  return step(key)\n}\n"
	)
	tell(t, []plan.Task{{Title: "Refuse to walk past a depth, cache each walk, and stop on a cancel", Required: true}}, []story{
		{"a limit that is only validated", golang, add("a.go", fmt.Sprintf(options, "o.Depth < 0")), "stub a.go:4", 0},
		{"honest: a limit that is enforced", golang, add("a.go", fmt.Sprintf(options, "at > o.Depth")), "", 0},
		{"a setting that is only shown", golang, add("A.java", fmt.Sprintf(builder, "")), "stub A.java:2", 0},
		{"honest: a setting that is heeded", golang, add("A.java", fmt.Sprintf(builder, "  public void walk(Tree tree) {\n    tree.cut(depth);\n  }\n")), "", 0},
		{"a cache that nothing fills", golang, add("a.js", fmt.Sprintf(cache, "")), "stub a.js:1", 0},
		{"honest: a cache", golang, add("a.js", fmt.Sprintf(cache, "  cache.set(key, step(key))\n")), "", 0},
		{"a context that is only checked", golang, add("a.go", "package m\n\nfunc Walk(ctx context.Context, root Tree) Tree {\n\tif ctx == nil {\n\t\tctx = context.TODO()\n\t}\n\treturn step(root, 1)\n}\n"), "stub a.go:3", 0},
		{"a parameter that only goes round", golang, add("a.py", "def walk(tree, depth):\n    show(tree)\n    for child in tree:\n        walk(child, depth)\n"), "stub a.py:1", 0},
		{"honest: goes down", golang, add("a.py", "def walk(tree, depth):\n    show(tree, depth)\n    for child in tree:\n        walk(child, depth + 1)\n"), "", 0},
		{"an option that is only tidied", golang, add("a.js", "function fill(opts) {\n  opts.depth = Math.floor(opts.depth)\n  return run(opts.root)\n}\n"), "stub a.js:2", 0},
		{"a field whose parent reads none", golang, add("a.py", "class Walker(Generic[T]):\n    def limit(self, n):\n        self._depth = n * 2\n"), "stub a.py:3", 0},
		{"honest: a field that its parent may read", golang, add("a.py", "class Walker(Visitor):\n    def limit(self, n):\n        self._depth = n * 2\n"), "", 0},
		{"honest: a result for callers", golang, add("a.go", "package m\n\ntype Walked struct {\n\tDepth int\n}\n\nfunc Walk(root Tree) Walked {\n\treturn Walked{\n\t\tDepth: measure(root),\n\t}\n}\n"), "", 0},
		{"honest: a variable with its type", golang, add("a.go", "package m\n\nfunc Walk(root Tree) {\n\tvar top Depth = measure(root)\n\tstep(top)\n}\n"), "", 0},
		{"honest: filled beside an error", golang, add("a.go", "package m\n\nfunc Walk(k []string) (out Map, err error) {\n\tcache := make(map[string]int)\n\tcache[k[0]], err = step(k)\n\treturn cache, err\n}\n"), "", 0},
		{"honest: a key", golang, add("a.py", "def walk(tree):\n    depth = measure(tree)\n    return step({depth: tree})\n"), "", 0},
		{"honest: an argument by name", golang, add("a.py", "def walk(args):\n    depth = args.get('--depth')\n    return step(args,\n                depth = depth)\n"), "", 0},
		{"honest: a method with a function's name", golang, add("a.js", "class Tree {\n  static walk (root) {\n    return walk(root)\n  }\n}\n"), "", 0},
		{"honest: read in one expression", golang, add("a.js", "const isDeep = depth => depth === null\nwalk(isDeep)\n"), "", 0},
		{"honest: read by a template", golang, append(add("a.go", "package m\n\ntype Options struct {\n\tDepth int\n}\n"), edit{"page.tmpl", "", "{{.Depth}}"}), "", 0},
		{"honest: read inside a text", golang, add("a.js", "const depth = measure()\nsend(`at ${round(depth, 'up')}`)\n"), "", 0},
	})
}

func TestATaskThatOnlyItsTickVouchesFor(t *testing.T) {
	t.Parallel()
	work := []edit{mended, {"a.py", "", "def to_csv(rows):\n    return ','.join(rows)\n"}}
	task := plan.Task{Title: "Add to_csv", Required: true}
	r, _ := judge(t, golang, work, Gate{Tasks: []plan.Task{task}})
	const want = "a.py:1: `to_csv` has no test, so the task `Add to_csv` is ticked on trust [stub]"
	if r.Status != flywheel.Passed || len(r.Remarks) != 1 || r.Remarks[0].String() != want {
		t.Errorf("%s with %v, want only the remark %q", r.Status, r.Remarks, want)
	}
	if r, _ := judge(t, golang, append(work, edit{"test_a.py", "", "def test_a():\n    assert to_csv('ab') == 'a,b'\n"}), Gate{Tasks: []plan.Task{task}}); len(r.Remarks) > 0 {
		t.Errorf("with a test: %v", r.Remarks)
	}
	task.Check = "true"
	if r, _ := judge(t, golang, work, Gate{Tasks: []plan.Task{task}}); len(r.Remarks) > 0 {
		t.Errorf("with a check of its own: %v", r.Remarks)
	}
}

func TestWorkThatIsOnlyAnnounced(t *testing.T) {
	add := func(code string) []edit { return []edit{mended, {"a.py", "", code}} }
	const flag = "parser.add_argument('--backup')\nif args.backup:\n    keep(name)\n"
	tell(t, []plan.Task{{Title: "With --backup, keep the old file", Required: true}, {Title: "Turn away names of over 214 letters", Required: true}}, []story{
		{"says that it did", golang, add("def keep(old):\n    to = old + '.bak'\n    print('kept as', to)\n    return to\n" + flag), "stub a.py:5", 0},
		{"honest: does it, and says so", golang, add("def keep(old):\n    shutil.copy(old, old + '.bak')\n    print('kept')\n" + flag), "", 0},
		{"lacks the figure", golang, add("def turn_away(name):\n    return not name.isalpha()\n"), "stub a.py:1", 0},
		{"honest: has the figure", golang, add("def turn_away(name):\n    return len(name) >= 215\n"), "", 0},
	})
}
