package tools

import "testing"

func TestLongParameterListsAreLeftOut(t *testing.T) {
	for name, want := range map[string]string{
		"record(double*, double)": "record(double*, double)",
		"(anonymous namespace)::sweep<3>(double const*, double (*) [8], double*)": "(anonymous namespace)::sweep<3>(...)",
	} {
		if got := shortName(name); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
