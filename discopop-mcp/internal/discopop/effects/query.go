package effects

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/effects/memory"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
)

// A query works out the [Result] for one function.
type query struct {
	*Index
	function *Function
	routes   map[*Function]map[*Function]*edge
	// elsewhere holds the functions that also ran outside any call of the queried one.
	elsewhere map[*Function]bool

	result       Result
	effects      map[effectKey]*Effect
	sites        map[siteKey]bool
	unattributed map[*site]bool
	// writes is set once the function has surely written; doubtful once it did anything but read its own arguments or constants.
	writes, doubtful, uncertain bool
}

type effectKey struct {
	name   string
	kind   Kind
	access Access
	static bool
}

type siteKey struct {
	effect      *Effect
	at          profile.Location
	via, member string
}

func newQuery(x *Index, f *Function) *query {
	roots := slices.DeleteFunc(slices.Clone(x.functions), func(f *Function) bool { return !f.fromRoot })
	return &query{
		Index: x, function: f, routes: map[*Function]map[*Function]*edge{f: routesFrom(f)}, elsewhere: reached(roots, f),
		effects: map[effectKey]*Effect{}, sites: map[siteKey]bool{}, unattributed: map[*site]bool{},
	}
}

func (q *query) run() *Result {
	for f := range q.routes[q.function] {
		for _, e := range f.ends {
			if r, inside := q.routeTo(e); inside {
				q.observe(e, r)
			}
		}
	}
	q.addUnrecorded()
	q.addCode()
	r := &q.result
	r.Unattributed = len(q.unattributed)
	r.Coverage, r.Gaps = q.coverage()
	switch {
	case q.writes || r.PerformsFileIO:
		r.Pure = new(false)
	case r.Coverage == Executed && !q.doubtful && len(r.UnprofiledCalls)+len(r.WithoutFacts) == 0:
		r.Pure = new(true)
	}
	for key, effect := range q.effects {
		if key.static = false; effect.Static && q.effects[key] != nil {
			continue
		}
		effect.OutsideNames = sortedSet(effect.OutsideNames)
		slices.SortFunc(effect.Sites, q.compareSites)
		r.Effects = append(r.Effects, *effect)
	}
	Rank(r.Effects)
	return new(q.result)
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func kindOf(p memory.Place, owner *Function) Kind {
	switch v := p.Root; {
	case v == nil:
		return Other
	case v.Static:
		return Global
	case v.Param && (v.Owner == nil || v.Owner == owner.body.Syntax):
		return Parameter
	}
	return Other
}

// observe adds the effect of one recorded access, if the caller can see it.
func (q *query) observe(e *end, r route) {
	from := follow(e.Place, e.owner, r.calls)
	if from.reach == private {
		return
	}
	var outside []*end
	fresh := e.first
	for _, partner := range e.partners {
		switch {
		case !q.crosses(e, partner):
		case q.coincide(e, partner):
			fresh = fresh || e.Write
		default:
			outside = append(outside, partner)
		}
	}
	if from.reach == undecided && len(outside) == 0 {
		if fresh {
			q.unattributed[e.site] = true
		}
		return
	}
	// An access that another caller may be responsible for is in this function's code, but was not seen under it.
	certain := q.certain(r, e)
	key := effectKey{cmp.Or(e.name, "*"), kindOf(e.Place, e.owner), accessOf(e.Write), !certain}
	effect := q.add(key, e.Place, e.at, names(r.calls))
	if deeper := throughRecursion(r.calls); len(deeper) > len(r.calls) {
		q.add(key, e.Place, e.at, names(deeper))
		q.result.Recursive = true
	}
	effect.ThroughPointer = effect.ThroughPointer || e.element
	for _, partner := range outside {
		if partner.site != nil {
			effect.alsoNamed(partner.Name())
		}
	}
	if from.reach == visible && from.Root.Static {
		effect.alsoNamed(from.Name())
	}
	q.uncertain = q.uncertain || !certain
	q.writes = q.writes || certain && e.Write
	q.doubtful = q.doubtful || e.Write || from.reach != visible || !q.isInput(from.Place)
}

// isInput reports whether reading p keeps the queried function pure.
func (q *query) isInput(p memory.Place) bool {
	if p.Root.Static {
		return p.Depth == 0 && memory.IsConstant(p.Root)
	}
	return kindOf(p, q.function) == Parameter
}

func (e *Effect) alsoNamed(name string) {
	// Names that start with two underscores are the compiler's, as in a range-for.
	if name != "" && name != e.Name && !strings.HasPrefix(name, "__") && !slices.Contains(e.OutsideNames, name) {
		e.OutsideNames = append(e.OutsideNames, name)
	}
}

func names(calls []*edge) []string {
	var via []string
	for _, call := range calls {
		if !call.betweenVariants() {
			via = append(via, call.callee.Name)
		}
	}
	return via
}

func (q *query) add(key effectKey, p memory.Place, at profile.Location, via []string) *Effect {
	effect := q.effects[key]
	if effect == nil {
		effect = &Effect{Name: key.name, Kind: key.kind, Access: key.access, Static: key.static}
		q.effects[key] = effect
	}
	effect.ThroughPointer = effect.ThroughPointer || p.Depth > 0
	if site := (siteKey{effect, at, strings.Join(via, "\n"), p.Member}); !q.sites[site] {
		q.sites[site] = true
		effect.Sites = append(effect.Sites, Site{at, via, p.Member})
	}
	return effect
}

// addUnrecorded adds what the functions that ran do through pointers without leaving a record: assigning
// or constructing a whole struct, and reading memory that an initializer or a library filled.
func (q *query) addUnrecorded() {
	for f := range q.routes[q.function] {
		if !f.executed() {
			continue
		}
		ways := q.waysTo(f)
		if f.parts.makesOrEnds() || f.parts.special() && f.body == nil {
			q.addUnrecordedAccess(f, ways, memory.Access{Place: memory.Place{Root: memory.This, Depth: 1}, Write: true}, f.StartLine)
		}
		if f.body == nil {
			continue
		}
		for _, a := range f.body.Accesses {
			if kindOf(a.Place, f) != Global && (a.Bulk || !a.Write) {
				q.addUnrecordedAccess(f, ways, a, f.body.Syntax.File.Line(a.Node.Begin))
			}
		}
	}
}

func (q *query) addUnrecordedAccess(f *Function, ways [][]*edge, a memory.Access, line int) {
	for _, way := range ways {
		from := follow(a.Place, f, way)
		if from.reach == private || from.reach == undecided && !a.Write {
			continue
		}
		q.add(effectKey{cmp.Or(a.Name(), "*"), kindOf(a.Place, f), accessOf(a.Write), true}, a.Place, profile.Location{File: f.File, Line: line}, names(way))
		q.doubtful = q.doubtful || a.Write || !q.isInput(from.Place)
		q.writes = q.writes || a.Bulk && from.reach == visible && f == q.function && f.body.Always(a.Node)
	}
}

// waysTo returns a way for each call of f, since each may hand it other memory.
func (q *query) waysTo(f *Function) [][]*edge {
	if f == q.function {
		return [][]*edge{nil}
	}
	var ways [][]*edge
	for _, call := range f.callers {
		if way, below := q.way(q.function, call.caller); below {
			ways = append(ways, append(way, call))
		}
	}
	return ways
}

// addCode adds what the code of the function and of all that it may call says.
func (q *query) addCode() {
	r := &q.result
	vias := map[*Function][]string{q.function: nil}
	for queue := []*Function{q.function}; len(queue) > 0; queue = queue[1:] {
		f := queue[0]
		for _, callee := range f.callees {
			if _, seen := vias[callee]; !seen {
				vias[callee], queue = append(slices.Clip(vias[f]), callee.Name), append(queue, callee)
			}
		}
		r.PerformsFileIO = r.PerformsFileIO || f.facts.fileIO
		r.UnprofiledCalls = append(r.UnprofiledCalls, f.facts.unprofiled...)
		if !f.facts.known || f.body == nil && !f.parts.special() {
			r.WithoutFacts = append(r.WithoutFacts, f.Name)
		}
		for _, ref := range f.facts.references {
			if !q.observed(ref.Name(), ref.access) {
				q.add(effectKey{ref.Name(), Global, ref.access, true}, ref.Place, profile.Location{File: f.File, Line: ref.line}, vias[f])
				q.doubtful = q.doubtful || ref.access != Read || !q.isInput(ref.Place)
			}
		}
	}
	r.UnprofiledCalls, r.WithoutFacts = sortedSet(r.UnprofiledCalls), sortedSet(r.WithoutFacts)
}

func (q *query) observed(global string, access Access) bool {
	if access == Unknown {
		return q.observed(global, Read) && q.observed(global, Write)
	}
	return q.effects[effectKey{global, Global, access, false}] != nil
}

func (q *query) coverage() (Coverage, []string) {
	f := q.function
	followed := func(e *edge) bool { return e.followed }
	unfollowed := func(e *edge) bool { return !e.followed }
	switch {
	case !f.executed():
		return NotExecuted, nil
	case !f.isMain() && !slices.ContainsFunc(f.callers, followed):
		return Untracked, nil
	}
	gaps := map[string]bool{
		"recursion": q.recursive(),
		"calls of it through a pointer or from library code":            !f.isMain() && f.fromRoot || slices.ContainsFunc(f.callers, unfollowed),
		"a callee whose accesses may have been made for another caller": q.uncertain,
		"writes that its caller may or may not see":                     len(q.unattributed) > 0,
	}
	for below := range q.routes[f] {
		if slices.ContainsFunc(below.calls, unfollowed) {
			gaps["calls that it makes through a pointer or through library code"] = true
		}
	}
	if maps.DeleteFunc(gaps, func(_ string, applies bool) bool { return !applies }); len(gaps) > 0 {
		return Partial, slices.Sorted(maps.Keys(gaps))
	}
	return Executed, nil
}

func (q *query) compareSites(a, b Site) int {
	file := func(s Site) int {
		if s.File == q.function.File {
			return 0
		}
		return s.File
	}
	return cmp.Or(cmp.Compare(len(a.Via), len(b.Via)), cmp.Compare(file(a), file(b)), cmp.Compare(a.Line, b.Line),
		slices.Compare(a.Via, b.Via), cmp.Compare(a.Member, b.Member))
}

// Rank sorts effects: writes first, then by kind, nearest site, observed before static, and name.
func Rank(effects []Effect) {
	static := func(e Effect) int {
		if e.Static {
			return 1
		}
		return 0
	}
	slices.SortFunc(effects, func(a, b Effect) int {
		return cmp.Or(cmp.Compare(a.Access, b.Access), cmp.Compare(a.Kind, b.Kind), cmp.Compare(len(a.Sites[0].Via), len(b.Sites[0].Via)),
			cmp.Compare(static(a), static(b)), cmp.Compare(a.Name, b.Name))
	})
}
