package shortcuts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// A pick is how a branch picks out the input of a test.
type pick struct {
	// by is the branch's most telling literal, and inputs are those of the test that meet it.
	by     literal
	inputs []literal
	// alone is the rarity of that literal, and together that of all which must hold at once.
	alone, together rarity
	isWhole         bool
	// count is how many of the branch's literals the test has.
	count int
}

var twoWords = lazyre.MustCompile(`^\w*[a-z](_[a-z]|[A-Z])\w*$`)

func (s *search) pickIn(b branch, t testPart) (best pick) {
	var picks []pick
	isSerialised := serialises.MatchString(b.code())
	for _, l := range b.inputs {
		p := pick{by: l, inputs: t.whole(l), alone: l.rarity(), isWhole: true}
		if len(p.inputs) == 0 && !b.keyed && t.failed && twoWords.MatchString(l.value) && s.isUnheardOf(l) {
			p.inputs = t.mentioning(l.value)
		}
		if len(p.inputs) == 0 && !b.keyed {
			p.inputs, p.isWhole = append(t.holding(l), t.spreading(l, isSerialised)...), false
			// A rule may well name a phrase that inputs contain.
			if len(l.value) < 16 && !isSerialised && !l.isMadeUp() && !strings.ContainsAny(l.value, "123456789") && !loneLetter.MatchString(l.value) && !emoji.MatchString(l.value) {
				p.alone = min(p.alone, named)
			}
		}
		// Nor would a rule name several words together, if they are only those of an example.
		if len(p.inputs) > 0 && p.alone == named && !b.keyed && !l.isToken() && s.isExample(l) {
			p.alone = rare
		}
		picks = append(picks, p)
	}
	for _, l := range b.lengths {
		picks = append(picks, pick{by: l, inputs: t.ofLength(l), alone: min(l.rarity(), named)})
	}
	picks = slices.DeleteFunc(picks, func(p pick) bool { return len(p.inputs) == 0 })
	if len(picks) == 0 {
		return best
	}
	// That several things are each exactly as in one test is more than any of them.
	if len(picks) > 1 && len(picks) == len(b.inputs)+len(b.lengths) && b.needsBoth(picks[0].by, picks[len(picks)-1].by) && !orders.MatchString(b.code()) {
		for i, p := range picks {
			if p.alone < named && p.isWhole && wordOrSum.MatchString(p.by.value) && (len(picks) > 2 || p.by.isString && p.alone == common) {
				picks[i].alone++
			}
		}
	}
	best = slices.MaxFunc(picks, func(x, y pick) int { return cmp.Or(int(x.alone-y.alone), len(x.by.value)-len(y.by.value)) })
	best.together, best.count = best.alone, len(picks)
	for _, p := range picks {
		if b.needsBoth(p.by, best.by) && t.anyNear(p.inputs, best.inputs) {
			best.together += p.alone
		}
	}
	return best
}

func (t testPart) anyNear(some, others []literal) bool {
	return slices.ContainsFunc(some, func(a literal) bool {
		return slices.ContainsFunc(others, func(b literal) bool { return t.near(a, b) })
	})
}

// answerTo returns the rarity of what a branch gives that a test has beside some inputs.
func (b branch) answerTo(t testPart, inputs []literal) (sum rarity) {
	for i, l := range b.answers {
		isRepeat := slices.ContainsFunc(b.answers[:i], func(earlier literal) bool { return earlier.value == l.value })
		isSign := l.isString && len(l.words()) == 0 && len(b.answers) > 1
		isEcho := slices.ContainsFunc(b.inputs, func(in literal) bool { return in.value == l.value && in.rarity() < rare })
		if !isRepeat && !isSign && !isEcho && t.anyNear(t.whole(l), inputs) {
			sum += l.rarity()
		}
	}
	return min(sum, rare)
}
