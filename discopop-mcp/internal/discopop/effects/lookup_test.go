package effects

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
)

func TestFind(t *testing.T) {
	x := &Index{}
	for _, symbol := range []string{
		"plain", "_Z5scalePdi", "_Z5scaleRi", "_ZN3geo4Grid5scaleEd", "_ZN3geo4Grid3getEv", "_ZNK3geo4Grid3getEv", "_Z5twiceIiET_S0_",
		"_ZN3BoxIiE4sizeEv", "_ZN3geo4GridclEi", "_ZN3geo4GridltERKS0_", "_ZN3geo4GridlsEi", "_ZN12_GLOBAL__N_16hiddenEv",
		"_Z3sumPKdi", "_Z4nameB5cxx11v", "_Z5applyPFiiEi", "_ZN3geo4GridD2Ev", "_ZZ4mainENK3$_0clEi",
	} {
		name := profile.FunctionName(symbol)
		x.functions = append(x.functions, &Function{Name: name, symbols: []string{symbol}, parts: signatureOf(symbol, name)})
	}
	for query, want := range map[string][]string{
		" plain ":                  {"plain"},
		"plain(int)":               {"plain"},
		"_Z5scaleRi":               {"scale(int&)"},
		"scale":                    {"scale(double*, int)", "scale(int&)", "geo::Grid::scale(double)"},
		"::scale":                  {"scale(double*, int)", "scale(int&)"},
		"scale( double *,int )":    {"scale(double*, int)"},
		"void scale(int &)":        {"scale(int&)"},
		"Grid::scale":              {"geo::Grid::scale(double)"},
		"get()":                    {"geo::Grid::get()", "geo::Grid::get() const"},
		"get() const":              {"geo::Grid::get() const"},
		"twice":                    {"int twice<int>(int)"},
		"twice<int>(int)":          {"int twice<int>(int)"},
		"Box::size":                {"Box<int>::size()"},
		"Grid::operator()":         {"geo::Grid::operator()(int)"},
		"operator()":               {"geo::Grid::operator()(int)", "main::$_0::operator()(int) const"},
		"operator<":                {"geo::Grid::operator<(geo::Grid const&)"},
		"operator <<(int)":         {"geo::Grid::operator<<(int)"},
		"hidden(void)":             {"(anonymous namespace)::hidden()"},
		"sum(const double *, int)": {"sum(double const*, int)"},
		"name":                     {"name[abi:cxx11]()"},
		"apply(int(*)(int), int)":  {"apply(int (*)(int), int)"},
		"~Grid":                    {"geo::Grid::~Grid()"},
		"scal":                     nil,
		"rid::scale":               nil,
		"scale(float)":             nil,
		"twice<double>":            nil,
		"::":                       nil,
		")":                        nil,
	} {
		var got []string
		for _, f := range x.Find(query) {
			got = append(got, f.Name)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("Find(%q) (-want +got)\n%s", query, diff)
		}
	}
}
