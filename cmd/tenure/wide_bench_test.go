package main

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tenure/core/rules/fleet"
	"tenure/store/storetest"
)

func startServerWithPool(b *testing.B, args ...string) (*process, *sql.DB) {
	database := storetest.URL(b)
	return startServerIn(b, b.TempDir(), []string{"DATABASE_URL=" + database}, args...), storetest.Open(b, database).Pool()
}

// BenchmarkWideFleet adds 5,000 agents and 1,000 task types to the demo. One batch brings every type to its 30th success,
// from which its length is learnt. Then it weighs every page.
func BenchmarkWideFleet(b *testing.B) {
	const agents, taskTypes, sample = 5000, 1000, 30
	server, pool := startServerWithPool(b, "--demo")
	in := signInToDemo(server, pool, agents)
	for team := range agents / teamSize {
		in.api(fmt.Sprint("PUT /teams/team-", team), `{}`)
	}
	shareOut(2, agents, func(agent int) {
		in.request("PUT /api/v1/agents/"+agentName(agent), fmt.Sprintf(`{"team": "team-%d"}`, agent/teamSize))
	})
	round := func(number int) string {
		reports := make([]fleet.Report, taskTypes)
		for i := range reports {
			agent := (number*taskTypes + i + number/5) % agents
			reports[i] = fleet.Report{Agent: agentName(agent), TaskType: fmt.Sprint("type-", i), Success: new(true)}
			reports[i].Response = new(strings.Repeat("word ", 10+number))
		}
		return jsonLines(reports)
	}
	for number := range sample - 1 {
		in.report(round(number))
	}
	in.exec(`VACUUM ANALYZE`)
	in.settle()

	newBystander(b, server).watch(b, "learning lengths", func(b *testing.B) {
		b.ReportMetric(seconds(func() { in.report(round(sample)) }), "batch-s")
		await(b, "the standings have followed", func() bool {
			return in.number(`SELECT count(*) FROM river_job WHERE kind = 'recount' AND state <> 'completed'`) == 0
		})
		require.Equal(b, taskTypes, in.number(`SELECT count(*) FROM domains WHERE name LIKE 'type-%'`))
	})
	b.Run("pages", func(b *testing.B) {
		in.crawl()
		kilobytes := in.kilobytes
		heaviest := slices.SortedFunc(
			maps.Keys(kilobytes),
			func(x, y string) int { return cmp.Compare(kilobytes[y], kilobytes[x]) },
		)
		for i, kind := range heaviest {
			if i < 5 || kilobytes[kind] > 150 {
				fmt.Printf("%6.0f KB  %s\n", kilobytes[kind], kind)
			}
		}
		b.ReportMetric(kilobytes[heaviest[0]], "heaviest-KB")
		require.Less(b, kilobytes[heaviest[0]], 300.0, "the kilobytes of %s", heaviest[0])
	})
}
