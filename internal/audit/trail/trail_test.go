package trail

import (
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

// busyRegion has logs that grow for ever, in which every other call ends after a later one.
type busyRegion struct{ pages int }

const pageLines = 100

func (r busyRegion) Request(_ context.Context, _ string, params, result any) error {
	query, page := params.(wire.AuditQuery), result.(*wire.AuditPage)
	if query.Hub == "down" {
		return wire.Unreachable("no answer")
	}
	at, _ := strconv.Atoi(query.Cursor) // No cursor is page 0.
	page.Next, page.End = query.Cursor, strconv.Itoa(r.pages+at)
	if query.Stop != "" && query.Cursor == query.Stop {
		return nil
	}
	for i := range pageLines {
		start := time.UnixMilli(int64(at*pageLines + (i ^ 1))).UTC()
		page.Lines = append(page.Lines, fmt.Sprintf(`{"ts":%q,"cost_ms":%d,"unknown":%q}`, start.Format(time.RFC3339Nano), i%2*2, strings.Repeat("x", 4000)))
	}
	page.Next = strconv.Itoa(at + 1)
	return nil
}

func TestExportMergesMoreThanItHoldsAndNamesALostHub(t *testing.T) {
	region := busyRegion{pages: 30}
	var times []time.Time
	batches := 0
	err := Export(t.Context(), region, []string{"a", "down", "b"}, wire.AuditFilter{}, func(entries []audit.Entry) error {
		for _, e := range entries {
			times = append(times, e.Time)
		}
		batches++
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "hub down") {
		t.Errorf("the error is %v", err)
	}
	if sorted := slices.IsSortedFunc(times, time.Time.Compare); len(times) != 2*region.pages*pageLines || !sorted || batches < 2 {
		t.Errorf("%d records in %d batches, sorted: %v", len(times), batches, sorted)
	}
}

func TestCSVCellsStayText(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "＝1": "'＝1",
		"\t=1": `\t=1`, "a,\"b\"\n=1": `a,"b"\n=1`, "库存 a=b": "库存 a=b",
	} {
		var out strings.Builder
		if err := CSV(&out)([]audit.Entry{{RequestID: text}}); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		if err != nil || len(rows) != 2 || rows[0][1] != "request_id" || rows[1][1] != want {
			t.Errorf("%q became %q, %v", text, rows, err)
		}
	}
}
