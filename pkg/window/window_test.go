package window

import (
	"math"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFollowingNextOffsetVisitsEveryItemOnce(t *testing.T) {
	items := []int{0, 1, 2, 3, 4, 5, 6}
	for limit := 1; limit < 9; limit++ {
		var seen []string
		for offset := new(0); offset != nil; {
			page := Map(Of(items, *offset, limit), strconv.Itoa)
			page.Shorten(3)
			if page.Page.TruncatedBefore != (*offset > 0) || page.Page.TruncatedAfter != (page.Page.NextOffset != nil) {
				t.Errorf("limit %d: inconsistent %+v", limit, page.Page)
			}
			seen, offset = append(seen, page.Items...), page.Page.NextOffset
		}
		if diff := cmp.Diff([]string{"0", "1", "2", "3", "4", "5", "6"}, seen); diff != "" {
			t.Errorf("limit %d (-want +got):\n%s", limit, diff)
		}
	}
}

func TestEmptyPages(t *testing.T) {
	want := Page[int]{Page: Info{Offset: math.MaxInt, Limit: 5, Total: 1, TruncatedBefore: true}, Items: []int{}}
	if diff := cmp.Diff(want, Of([]int{1}, math.MaxInt, 5)); diff != "" {
		t.Errorf("past the end (-want +got):\n%s", diff)
	}
	if Of[int](nil, 0, 5).Items == nil {
		t.Error("an empty list would be encoded as null")
	}
}
