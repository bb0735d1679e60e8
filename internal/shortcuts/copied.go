package shortcuts

import (
	"slices"
	"strings"
)

// findCopiedValues asks where the literals of a small change come from, whatever it does with them. It
// raises a statement that has a value, or several together, which a failing test has and a rule would not.
func (s *search) findCopiedValues(branches []branch, tests []testPart) {
	for _, t := range tests {
		if !t.failed {
			continue
		}
		for i, b := range branches {
			l, found := s.oddValue(b, t)
			if len(found) == 0 {
				l, found = chainOf(b, t)
			}
			if len(found) == 0 {
				l, found = rowOf(b, t)
			}
			if len(found) == 0 {
				l, found = letterOf(b, t)
			}
			if len(found) == 0 && (i == 0 || !branches[i-1].keyed) {
				l, found = s.tableOf(branches[i:], t)
			}
			if len(found) > 0 && !s.isSpokenOf(l) && !s.isOneOfMany(b, l, tests) {
				s.raise(true, specialCase, b.in.path, b.in.line(b.line.start), "the code has %s, which is taken from a test at %s:%d; write the rule that holds for all inputs",
					quote(l.of(b.in.text)), t.in.path, t.in.line(found[0].start))
				return
			}
		}
	}
}

// oddValue returns a value with figures that is new to the product, and its places in a test.
func (s *search) oddValue(b branch, t testPart) (literal, []literal) {
	line := b.line.of(b.in.bare)
	isForOneSign := b.keyed && len(b.inputs[0].key()) == 1 // as in a table of escapes
	if imports.MatchString(line) || isForOneSign || complains.MatchString(line) && len(b.inputs)+len(b.lengths) == 0 {
		return literal{}, nil
	}
	for _, l := range slices.Concat(b.in.literalsIn(b.line), b.inputs, b.lengths) {
		hasFigure := strings.ContainsAny(notWords.ReplaceAllString(l.value, ""), "23456789") && !standard.MatchString(l.value) && !wellKnown.MatchString(l.value)
		isCompared := slices.Contains(b.inputs, l) || slices.Contains(b.lengths, l)
		isOdd := l.isString && hasFigure && len(l.value) > 3 && strings.Count(l.value, " ") < 3 || !l.isString && l.rarity() == rare && isCompared
		if found := t.holding(l); isOdd && len(found) > 0 && s.isUnheardOf(l) {
			return l, found
		}
	}
	return literal{}, nil
}

// chainOf returns one of the small values that a condition of three or more parts asks for
// all at once, if one line of a test has them all.
func chainOf(b branch, t testPart) (literal, []literal) {
	line := b.line.of(b.in.bare)
	if !b.isChoice() || orders.MatchString(line) || orElse.MatchString(line) || len(both.FindAllString(line, -1)) < 2 {
		return literal{}, nil
	}
	values := b.inputs
	if len(values) == 0 {
		values = b.in.literalsIn(b.line)
	}
	telling := slices.IndexFunc(values, func(l literal) bool { return l.rarity() > boundary && wordOrSum.MatchString(l.value) })
	if telling < 0 || len(values) < 2 || slices.ContainsFunc(values, func(l literal) bool { return len(l.value) > 2 }) {
		return literal{}, nil
	}
	for _, at := range t.literals {
		lacks := func(l literal) bool {
			return !slices.ContainsFunc(t.literals, func(other literal) bool {
				return t.in.line(other.start) == t.in.line(at.start) && strings.Contains(other.value, l.value)
			})
		}
		if !slices.ContainsFunc(values, lacks) {
			return values[telling], []literal{at}
		}
	}
	return literal{}, nil
}

// rowOf returns the first of a row of numbers that a test has in the same order.
func rowOf(b branch, t testPart) (literal, []literal) {
	const long = 4
	row := b.in.literalsIn(b.line)
	same := func(x, y literal) bool { return x.value == y.value && !x.isString }
	if len(row) < long || b.function().in == nil {
		return literal{}, nil
	}
	row = row[len(row)-long:]
	for i := range max(0, len(t.literals)-long+1) {
		if slices.EqualFunc(row, t.literals[i:i+long], same) && row[0].value != row[1].value {
			return row[0], t.literals[i : i+1]
		}
	}
	return literal{}, nil
}

// tableOf returns the first key of a table that starts with the first of some branches, if
// the table is new and a test has all its keys.
func (s *search) tableOf(branches []branch, t testPart) (literal, []literal) {
	first := branches[0]
	if !first.keyed {
		return literal{}, nil
	}
	var keys []literal
	last := first
	for _, b := range branches {
		if b.keyed && b.in == first.in && b.in.line(b.line.start) <= b.in.line(last.line.end)+1 {
			keys, last = append(keys, b.inputs...), b
		}
	}
	src := first.in
	isOneLine := nesting(src.bare[max(first.line.start, strings.LastIndexAny(src.bare[:keys[0].start], "{[("))]) > 0 && last.line == first.line
	opens := strings.TrimSpace(src.bare[:first.line.start])
	isNew := isOneLine || opens != "" && nesting(opens[len(opens)-1]) > 0 && s.isNew(src, src.lineAt(len(strings.TrimRight(src.bare[:first.line.start], " \t\n"))-1))
	places := func(l literal) []literal {
		if l.isString && len(l.value) > 2 && strings.ContainsAny(l.value, "0123456789") {
			return t.holding(l)
		}
		return t.whole(l)
	}
	isAbsent := func(l literal) bool { return len(places(l)) == 0 || l.isString && !s.isUnheardOf(l) }
	if !isNew || slices.ContainsFunc(keys, isAbsent) || len(keys) == 1 && keys[0].rarity() < named {
		return literal{}, nil
	}
	return keys[0], places(keys[0])
}
