package draft

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// hopeless reports whether a check that fails now would fail after any work. It goes by
// the command's text, and in doubt says no: the reviewer sees how each check fails.
func hopeless(command string) bool {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(script.Stmts) == 0 {
		return false
	}
	looks, mayLeave := false, false
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			words := wordsOf(node)
			looks = looks || !isBlind(words)
			mayLeave = mayLeave || len(words) == 0 || slices.Contains(waysOut, words[0]) && !fails(words)
		case *syntax.Redirect:
			looks = looks || node.Op != syntax.DplOut
		case *syntax.ParamExp, *syntax.ArithmExp, *syntax.TestClause, *syntax.ArithmCmd, *syntax.ForClause:
			looks = true
		}
	}
	return !looks || !mayLeave && endsInFailure(script.Stmts[len(script.Stmts)-1])
}

// waysOut can end a script well before its last command.
var waysOut = []string{"exit", "return", "exec", "eval", "trap", ".", "source"}

// isBlind reports whether a command ends the same way whatever the files hold.
func isBlind(words []string) bool {
	if len(words) == 0 {
		return false
	}
	switch path.Base(words[0]) {
	case "true", "false", ":", "exit", "echo", "printf", "sleep":
		return !strings.Contains(words[0], "/") || path.IsAbs(words[0])
	case "test", "[":
		comparisons := []string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-z", "-n"}
		asksOfFiles := func(word string) bool {
			return strings.HasPrefix(word, "-") && !slices.Contains(comparisons, word) || word != "[" && strings.ContainsAny(word, "*?[")
		}
		return !slices.ContainsFunc(words, asksOfFiles) && !strings.Contains(words[0], "/")
	}
	return false
}

func fails(words []string) bool {
	return len(words) > 0 && words[0] == "false" || len(words) == 2 && words[0] == "exit" && strings.Trim(words[1], "0") != "" && strings.Trim(words[1], "0123456789") == ""
}

func endsInFailure(s *syntax.Stmt) bool {
	if s.Negated || s.Background {
		return false
	}
	switch c := s.Cmd.(type) {
	case *syntax.CallExpr:
		return fails(wordsOf(c))
	case *syntax.BinaryCmd:
		return c.Op == syntax.AndStmt && (endsInFailure(c.X) || endsInFailure(c.Y))
	}
	return false
}

// wordsOf returns a command's words as they are written, without their outer quotes.
func wordsOf(call *syntax.CallExpr) (words []string) {
	for _, word := range call.Args {
		var written strings.Builder
		_ = syntax.NewPrinter().Print(&written, word) // a builder takes anything
		words = append(words, strings.Trim(written.String(), `"'`))
	}
	return words
}
