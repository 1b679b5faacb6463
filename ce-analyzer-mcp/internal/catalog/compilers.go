package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// The families of a Compiler.
const (
	GCC   = "gcc"
	Clang = "clang"
	MSVC  = "msvc"
	other = "other"
)

// families lists those that have an alias, with the group in which godbolt.org keeps their x86-64 releases.
var families = []struct{ name, group, driver string }{{GCC, "gcc86", "g++"}, {Clang, "clang", "clang++"}, {MSVC, "vcpp_x64", "cl"}}

// Compiler is a backend's entry with what follows from it.
type Compiler struct {
	backend.Compiler
	document
	Family  string
	Aliases []string

	release  []int
	standing standing
}

// standing orders compilers by how likely they are to be the one that a user means.
type standing int

const (
	mainRelease   standing = iota // A native release in its family's main group.
	nativeRelease                 // One that only its name and metadata vouch for.
	nativeTrunk
	nativeVariant
	cross
	hidden
)

// Compilers is the catalogue of compilers, the likeliest first.
type Compilers struct {
	Aliases []Alias
	// Ignored counts the entries that were unusable.
	Ignored int
	all     []*Compiler
	byID    map[string]*Compiler
}

func newCompilers(entries []backend.Compiler) *Compilers {
	c := &Compilers{byID: make(map[string]*Compiler, len(entries))}
	for _, entry := range entries {
		if !backend.IsSelector(entry.ID) || entry.Name == "" || c.byID[entry.ID] != nil {
			c.Ignored++
			continue
		}
		compiler := newCompiler(entry)
		c.all, c.byID[entry.ID] = append(c.all, compiler), compiler
	}
	slices.SortFunc(c.all, likelier)
	for _, family := range families {
		c.Aliases = append(c.Aliases, c.addAlias(family.name))
	}
	return c
}

// addAlias points a family's alias at its newest native release, unless an exact ID has that name.
func (c *Compilers) addAlias(family string) Alias {
	name := family + "-latest"
	if c.byID[name] == nil {
		newest := slices.IndexFunc(c.all, func(compiler *Compiler) bool {
			return compiler.Family == family && compiler.standing <= nativeRelease
		})
		if newest < 0 {
			return Alias{Alias: name, Status: unavailable, Candidates: []string{}}
		}
		c.byID[name] = c.all[newest]
	}
	target := c.byID[name]
	target.Aliases = append(target.Aliases, name)
	target.all += normalize(name)[1:]
	return Alias{Alias: name, Status: resolved, ResolvedID: &target.ID, ResolvedName: &target.Name, Candidates: []string{}}
}

func newCompiler(entry backend.Compiler) *Compiler {
	c := &Compiler{Compiler: entry, Family: familyOf(entry), Aliases: []string{}}
	c.Version = cmp.Or(c.Version, bannerVersion(c.Banner), findVersion(c.Name))
	c.release = parseVersion(c.Version)
	group, driver := "", ""
	for _, family := range families {
		if family.name == c.Family {
			group, driver = family.group, family.driver
		}
	}
	c.document = newDocument(c.ID, c.Name, c.Version, c.Family, driver, c.InstructionSet, c.ReleaseTrack, c.Group, c.GroupName, c.Type)
	c.standing = c.rank(group)
	return c
}

func familyOf(entry backend.Compiler) string {
	name := normalize(entry.Name)
	for _, family := range families {
		if slices.Contains(entry.Categories, family.name) || len(entry.Categories) == 0 &&
			(entry.Type == family.name || strings.Contains(name, " "+family.name+" ") || strings.Contains(name, " "+family.driver+" ")) {
			return family.name
		}
	}
	return other
}

// bannerVersion reads "Debian clang version 14.0.6-12" and "g++ (Debian 12.2.0-14) 12.2.0 20220819".
func bannerVersion(banner string) string {
	_, rest, found := strings.Cut(strings.ToLower(banner), "version ")
	if !found {
		_, rest, _ = strings.Cut(banner, ") ")
	}
	version, _, _ := strings.Cut(rest, " ")
	version, _, _ = strings.Cut(version, "-")
	if parseVersion(version) == nil {
		return ""
	}
	return version
}

// "stable" and "amd64" are also Compiler Explorer's fallbacks, so names have to be read too.
var (
	crossWords = strings.Fields(`6502 aarch64 android arm avr bpf cuda djgpp hexagon hip i386 i686 kvx loongarch m68k mingw
		mips msp430 nvptx power ppc raspbian risc rocm rv32 rv64 s390 sparc ti tricore vax wasm webassembly xtensa`)
	variantWords = strings.Fields("alpha assertions beta experimental fork nightly prerelease preview rc snapshot trunk")
	nativeTypes  = []string{"", GCC, Clang, MSVC, "win32-vc"}
)

func (c *Compiler) rank(mainGroup string) standing {
	named := words(c.Name + " " + c.Group)
	mentions := func(markers []string) bool {
		return slices.ContainsFunc(named, func(word string) bool {
			return slices.ContainsFunc(markers, func(marker string) bool {
				return word == marker || len(marker) > 2 && strings.HasPrefix(word, marker)
			})
		})
	}
	only32Bit := strings.Contains(c.name, " x86 ") && !strings.Contains(c.name, " 64 ")
	x64 := slices.Contains([]string{"", "amd64", "x86-64", "x86_64", "x64"}, c.InstructionSet) && !only32Bit
	switch {
	case c.Hidden:
		return hidden
	case !c.Host && (!x64 || mentions(crossWords) || c.Family != other && !slices.Contains(nativeTypes, c.Type)):
		return cross
	case c.Family != other && c.version == " trunk ":
		return nativeTrunk
	case c.Family == other, c.Irregular, c.ReleaseTrack != "" && c.ReleaseTrack != "stable", c.Version != "" && c.release == nil, mentions(variantWords):
		return nativeVariant
	case c.Group == mainGroup:
		return mainRelease
	}
	return nativeRelease
}

func likelier(a, b *Compiler) int {
	if a.standing != b.standing {
		return cmp.Compare(a.standing, b.standing)
	}
	familyOrder := func(c *Compiler) int { return slices.Index([]string{GCC, Clang, MSVC, other}, c.Family) }
	// An entry that follows the newest version can change under a stored shortlink.
	moving := func(c *Compiler) int { return strings.Count(c.ID, "latest") + strings.Count(c.ID, "default") }
	return cmp.Or(familyOrder(a)-familyOrder(b), slices.Compare(b.release, a.release), moving(a)-moving(b), strings.Compare(a.ID, b.ID))
}

// Search returns the compilers that match query, the likeliest first.
func (c *Compilers) Search(query string) []*Compiler { return search(c.all, query) }

// Resolve accepts an exact ID or an alias, and never guesses.
func (c *Compilers) Resolve(selector string) (*Compiler, error) {
	if compiler := c.byID[selector]; compiler != nil {
		return compiler, nil
	}
	var ids, matches []string
	for _, alias := range c.Aliases {
		if alias.Alias == selector {
			return nil, fault.Newf("compiler alias %q is unavailable: this backend has no stable native release of that family", selector).
				Next("Call search_compilers and pass an exact id.")
		}
		if alias.Status == resolved {
			ids = append(ids, alias.Alias)
		}
	}
	for _, compiler := range c.all {
		ids = append(ids, compiler.ID)
	}
	for _, compiler := range c.Search(selector) {
		matches = append(matches, compiler.ID)
	}
	suggestions := nearest(selector, matches, ids)
	for i, id := range suggestions {
		suggestions[i] = id + " (" + c.byID[id].Name + ")"
	}
	return nil, fault.Newf("unknown compiler %q; the nearest are: %s", selector, listOrNone(suggestions)).
		Next("Pass one of these exactly, or call search_compilers.")
}

// TargetsWindows reports whether the compiler runs on an instance's Windows
// hosts, whose libraries and tools the catalogue does not list.
func (c *Compiler) TargetsWindows() bool {
	return c.Family == MSVC || strings.HasPrefix(c.Type, "win32") || c.Type == "clang-cl"
}
