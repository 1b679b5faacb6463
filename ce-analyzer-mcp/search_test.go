package main

import (
	"maps"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/fake"
)

func TestSearchCompilers(t *testing.T) {
	s := remote(t)
	for query, want := range map[string]list{
		"GCC 14": {"g142", "arm141"}, "x86-64 gcc trunk": {"gsnapshot"}, "clang-trunk": {"clang_trunk"}, "clang:trunk": {"clang_trunk"},
		"g++ 9.5": {"g95"}, "gcc-latest": {"g142"}, "gcc nothing": {},
	} {
		s.call(t, "search_compilers", object{"query": query}).is(object{"compilers.items.*.id": want})
	}
	s.call(t, "search_compilers", object{"offset": 2, "limit": 2}).is(object{
		"compilers.page":        object{"offset": 2, "limit": 2, "total": 8, "returned": 2, "truncated_before": true, "truncated_after": true, "next_offset": 4},
		"aliases.*.resolved_id": list{"g142", "clang1910", nil}, "aliases.2.status": "unavailable",
	})
	s.call(t, "search_compilers", nil).is(object{"compilers.page.limit": 20, "compilers.items.0": object{
		"id": "g142", "name": "x86-64 gcc 14.2", "family": "gcc", "version": "14.2", "instruction_set": "amd64",
		"release_track": "stable", "supports_optimization_output": true, "aliases": list{"gcc-latest"},
	}})
	s.wantRequests(t, fake.Compilers, 1)
}

func TestAliasesOnOtherInstances(t *testing.T) {
	s := remote(t, "CE_API_METADATA_TTL_SECONDS=0")
	stock := func(id, name, banner string) object {
		return object{"id": id, "name": name, "semver": "", "isSemVer": false, "version": banner}
	}
	release := func(id, name, version string, more object) object {
		entry := object{"id": id, "name": name, "semver": version}
		maps.Copy(entry, more)
		return entry
	}
	for _, c := range []struct {
		compilers list
		want      list
	}{
		{list{stock("g9", "g++ 9.x", ""), stock("g12", "g++ 12.x", ""), stock("gdefault", "g++ default", ""), stock("clang14", "clang 14", "")}, list{"g12", "clang14", nil}},
		{list{stock("g12", "g++ 12.x", "g++-12 (Debian 12.2.0-14) 12.2.0"), stock("gdefault", "g++ default", "g++ (GCC) 14.1.1 20240522"), stock("clangdefault", "clang default", "")}, list{"gdefault", "clangdefault", nil}},
		{list{release("gcc-latest", "house gcc", "4.0", nil), release("g9", "gcc 9", "9.0", nil), 7, object{"id": "bad id", "name": "gcc"}}, list{"gcc-latest", nil, nil}},
		{list{
			release("ok", "gcc 9.1", "9.1", nil), release("a", "gcc 20", "20.1", object{"emulated": true}), release("b", "gcc 21", "21.1", object{"interpreted": true}),
			release("c", "gcc 22", "22.1-rc1", nil), release("d", "gcc 23", "23.1", object{"releaseTrack": "experimental"}),
			release("e", "MinGW gcc 24", "24.1", nil), release("f", "Tricore gcc 25", "25.1", object{"instructionSet": "amd64"}),
			release("v32", "x86 msvc v19.50", "14.50", nil), release("v64", "x64 msvc v19.40", "14.40", nil),
		}, list{"ok", nil, "v64"}},
	} {
		s.On(fake.Compilers, fake.OK(c.compilers))
		s.call(t, "search_compilers", nil).is(object{"aliases.*.resolved_id": c.want})
	}
	s.wantRequests(t, fake.Compilers, 4)
}

func TestColdCallsShareOneFetchAndFailuresAreNotKept(t *testing.T) {
	s := remote(t)
	s.On(fake.Compilers, fake.OK("<html>"))
	s.refuses(t, "search_compilers", nil, "incompatible backend", "CE_API_BASE_URL")
	s.Take("/")
	s.On(fake.Compilers, func(w http.ResponseWriter, r fake.Request) {
		time.Sleep(100 * time.Millisecond)
		fake.OK(list{object{"id": "g1", "name": "gcc 1"}})(w, r)
	})
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			if result, err := s.client.Call(t.Context(), "search_compilers", nil); err != nil || result.IsError {
				t.Errorf("%v %s", err, result.Text)
			}
		})
	}
	calls.Wait()
	requests := s.Take(fake.Compilers)
	if len(requests) != 1 {
		t.Fatalf("%d fetches, want 1", len(requests))
	}
	contains(t, requests[0].Query, "fields=id")
	lacks(t, requests[0].Query, "supportsBinary")
}

func TestSearchLibraries(t *testing.T) {
	s := remote(t)
	s.call(t, "search_libraries", object{"query": "FMT"}).is(object{"libraries.items.*.version_id": list{"1000", "910"}, "libraries.items.0.url": nil})
	s.call(t, "search_libraries", object{"query": "fmt 9"}).is(object{"libraries.items.*.version": list{"9.1.0"}})
}

func TestSearchAnalyzers(t *testing.T) {
	s := remote(t)
	s.call(t, "search_analyzers", object{"compiler": nil}).is(object{
		"analyzers.items.*.id": list{"iwyu", "iwyu022", "mca", "osacatrunk", "tidy18", "tidy19"}, "compiler": nil,
		"aliases.*.status":     list{"ambiguous", "resolved", "resolved", "resolved", "unavailable"},
		"aliases.0.candidates": list{"tidy18", "tidy19"}, "aliases.1.resolved_id": "iwyu",
	})
	s.call(t, "search_analyzers", object{"query": "clang tidy", "compiler": "clang-latest"}).is(object{
		"analyzers.items.*.compiler_compatible": list{false, true}, "aliases.0.resolved_id": "tidy19", "compiler.resolved_id": "clang1910",
	})
}

func TestUnknownSelectionsNameTheNearestAndCompileNothing(t *testing.T) {
	s := remote(t)
	library := func(compiler, id, version string) object {
		return with(object{"compiler": compiler, "libraries": list{object{"id": id, "version": version}}})
	}
	analyzers := func(compiler string, ids ...string) object {
		var selections list
		for _, id := range ids {
			selections = append(selections, object{"id": id})
		}
		return with(object{"compiler": compiler, "analyzers": selections})
	}
	s.refuses(t, "compile_cpp", with(object{"compiler": "clang-trunk"}), "unknown compiler", "nearest are: clang_trunk")
	s.refuses(t, "compile_cpp", with(object{"compiler": "gcc-14"}), "nearest are: g142")
	s.refuses(t, "compile_cpp", with(object{"compiler": "g143"}), "nearest are: g142")
	s.refuses(t, "compile_cpp", with(object{"compiler": "msvc-latest"}), "unavailable", "search_compilers")
	s.refuses(t, "compile_cpp", with(object{"compiler": "g95", "include_optimization": true}), "does not support optimization output")
	s.refuses(t, "compile_cpp", with(object{"include_ir": true}), "does not support LLVM IR", "clang-latest")
	s.refuses(t, "compile_cpp", library("g142", "fnt", "910"), "unknown library", "fmt")
	s.refuses(t, "compile_cpp", library("g142", "fmt", "9.1.0"), "are: 910 (9.1.0)")
	s.refuses(t, "compile_cpp", library("g142", "fmt", "old"), "unknown version")
	s.refuses(t, "compile_cpp", library("arm141", "fmt", "910"), "does not allow")
	s.refuses(t, "compare_cpp", with(object{"cases": append(cases("-O2"), object{"label": "b", "compiler": "g0"})}), "unknown compiler")
	s.refuses(t, "create_shortlink", with(object{"compilers": list{object{}, object{"compiler": "g0"}}}), "unknown compiler")
	s.refuses(t, "analyze_cpp", analyzers("g95", "clang-tidy"), "ambiguous", "tidy18, tidy19")
	s.refuses(t, "analyze_cpp", analyzers("g142", "tidy18"), "unavailable", "tidy19")
	s.refuses(t, "analyze_cpp", analyzers("g142", "tidy20"), "unknown analyzer", "are: tidy19")
	s.refuses(t, "analyze_cpp", analyzers("g142", "clang-tidy", "tidy19"), "distinct")
	s.wantRequests(t, fake.Compile, 0)
	s.call(t, "compile_cpp", library("arm141", "fmt", "1000"))
	s.sent(t, fake.Compile).is(object{"options.libraries": list{object{"id": "fmt", "version": "1000"}}})
}
