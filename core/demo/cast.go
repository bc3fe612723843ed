package demo

import "slices"

// team is a simulated team with the work that it does.
type team struct {
	name, coordinate, role string
	budgetUSD              float64
	work                   []work
	agents                 []character
}

// character is a simulated agent. Its rates are the true ones, which its episodes only sample.
type character struct {
	name, model string
	tier        int
	seniority   int
	// perDay is its tasks a day, and cost the dollars that each takes. A negative cost goes unreported.
	perDay, cost float64

	success, autonomy, compliance float64
	// claims is the confidence that it states. 0 stands for an honest one.
	claims float64
	// declinesTo is its success rate today, after a steady fall over the last 30 days.
	declinesTo float64
	// joined is how many days ago it started, if not at the beginning.
	joined int
	// streak is a run of luck: its last so many days are flawless.
	streak int
	// slump is the opposite: in its last so many days, it succeeds half as often.
	slump int
	// specialty is work that it alone in its team can do.
	specialty *work
	// terse leaves confidence and intervention out of its reports.
	terse bool
}

var cast = []team{
	{
		name:       "support",
		coordinate: "G1.U1.P1.Z1",
		role:       "support agent",
		budgetUSD:  400,
		work:       []work{refunds, triage},
		agents: []character{
			{
				name:       "atlas",
				model:      "large-cloud",
				tier:       3,
				seniority:  5,
				perDay:     12,
				cost:       0.21,
				success:    0.997,
				autonomy:   0.997,
				compliance: 0.999,
			},
			{
				name:       "beacon",
				model:      "mid-cloud",
				tier:       3,
				seniority:  3,
				perDay:     10,
				cost:       0.08,
				success:    0.95,
				autonomy:   0.88,
				compliance: 0.97,
			},
			{
				name:       "comet",
				model:      "mid-cloud",
				tier:       3,
				seniority:  3,
				perDay:     9,
				cost:       0.09,
				success:    0.90,
				autonomy:   0.90,
				compliance: 0.97,
				streak:     4,
				claims:     0.95,
			},
			{
				name:       "dynamo",
				model:      "mid-cloud",
				tier:       3,
				seniority:  2,
				perDay:     9,
				cost:       0.07,
				success:    0.66,
				autonomy:   0.92,
				compliance: 0.97,
				claims:     0.98,
			},
			{
				name:       "ember",
				model:      "legacy-cloud",
				tier:       3,
				seniority:  1,
				perDay:     18,
				cost:       0.26,
				success:    0.92,
				autonomy:   0.75,
				compliance: 0.94,
				declinesTo: 0.42,
			},
			{
				name:       "finch",
				model:      "small-local",
				tier:       1,
				seniority:  2,
				perDay:     12,
				cost:       0.004,
				success:    0.92,
				autonomy:   0.84,
				compliance: 0.98,
			},
			{
				name:       "gale",
				model:      "small-local",
				tier:       1,
				seniority:  1,
				perDay:     3,
				cost:       0.004,
				success:    0.85,
				autonomy:   0.7,
				compliance: 0.95,
				joined:     6,
			},
		},
	},
	{
		name:       "finance",
		coordinate: "G1.U1.P2.Z1",
		role:       "accounts clerk",
		budgetUSD:  90,
		work:       []work{invoices, expenses},
		agents: []character{
			{
				name:       "harbor",
				model:      "large-cloud",
				tier:       3,
				seniority:  4,
				perDay:     9,
				cost:       0.18,
				success:    0.96,
				autonomy:   0.86,
				compliance: 0.99,
			},
			{
				name:       "indigo",
				model:      "mid-cloud",
				tier:       3,
				seniority:  3,
				perDay:     9,
				cost:       0.07,
				success:    0.93,
				autonomy:   0.80,
				compliance: 0.97,
			},
			{
				name:       "juniper",
				model:      "legacy-cloud",
				tier:       3,
				seniority:  2,
				perDay:     1.6,
				cost:       0.22,
				success:    0.40,
				autonomy:   0.55,
				compliance: 0.93,
				specialty:  &vatReturns,
			},
			{
				name:       "kestrel",
				model:      "hosted-open",
				tier:       2,
				seniority:  2,
				perDay:     8,
				cost:       0.02,
				success:    0.90,
				autonomy:   0.42,
				compliance: 0.97,
			},
			{
				name:       "lantern",
				model:      "mid-cloud",
				tier:       3,
				seniority:  2,
				perDay:     8,
				cost:       0.08,
				success:    0.92,
				autonomy:   0.86,
				compliance: 0.70,
			},
			{
				name:       "meadow",
				model:      "small-local",
				tier:       1,
				seniority:  1,
				perDay:     7,
				cost:       -1,
				success:    0.86,
				terse:      true,
				compliance: 0.97,
			},
		},
	},
	{
		name:       "engineering",
		coordinate: "G1.U2.P1.Z1",
		role:       "engineer",
		budgetUSD:  1500,
		work:       []work{reviews, incidents},
		agents: []character{
			{
				name:       "nimbus",
				model:      "large-cloud",
				tier:       3,
				seniority:  5,
				perDay:     9,
				cost:       0.64,
				success:    0.95,
				autonomy:   0.90,
				compliance: 0.99,
			},
			{
				name:       "onyx",
				model:      "large-cloud",
				tier:       3,
				seniority:  4,
				perDay:     8,
				cost:       0.58,
				success:    0.94,
				autonomy:   0.85,
				compliance: 0.98,
			},
			{
				name:       "pixel",
				model:      "hosted-open",
				tier:       2,
				seniority:  3,
				perDay:     9,
				cost:       0.06,
				success:    0.88,
				autonomy:   0.78,
				compliance: 0.97,
			},
			{
				name:       "quartz",
				model:      "mid-cloud",
				tier:       3,
				seniority:  3,
				perDay:     8,
				cost:       0.19,
				success:    0.91,
				autonomy:   0.82,
				compliance: 0.98,
			},
			{
				name:       "raven",
				model:      "legacy-cloud",
				tier:       3,
				seniority:  1,
				perDay:     2,
				cost:       0.71,
				success:    0.45,
				autonomy:   0.50,
				compliance: 0.92,
			},
			{
				name:       "sable",
				model:      "mid-cloud",
				tier:       3,
				seniority:  2,
				perDay:     8,
				cost:       0.2,
				success:    0.80,
				autonomy:   0.72,
				compliance: 0.96,
			},
		},
	},
	{
		name:       "research",
		coordinate: "G1.U2.P2.Z1",
		role:       "analyst",
		budgetUSD:  300,
		work:       []work{summaries, searches},
		agents: []character{
			{
				name:       "tundra",
				model:      "large-cloud",
				tier:       3,
				seniority:  4,
				perDay:     7,
				cost:       0.31,
				success:    0.94,
				autonomy:   0.92,
				compliance: 0.99,
			},
			{
				name:       "umber",
				model:      "mid-cloud",
				tier:       3,
				seniority:  3,
				perDay:     7,
				cost:       0.11,
				success:    0.93,
				autonomy:   0.84,
				compliance: 0.98,
				slump:      5,
			},
			{
				name:       "vesper",
				model:      "small-local",
				tier:       1,
				seniority:  2,
				perDay:     8,
				cost:       0.006,
				success:    0.84,
				autonomy:   0.78,
				compliance: 0.97,
			},
			{
				name:       "willow",
				model:      "mid-cloud",
				tier:       3,
				seniority:  2,
				perDay:     1,
				cost:       0.12,
				success:    0.88,
				autonomy:   0.80,
				compliance: 0.98,
			},
			{
				name:       "yarrow",
				model:      "legacy-cloud",
				tier:       3,
				seniority:  1,
				perDay:     6,
				cost:       0.36,
				success:    0.50,
				autonomy:   0.55,
				compliance: 0.92,
			},
			{
				name:       "zephyr",
				model:      "hosted-open",
				tier:       2,
				seniority:  2,
				perDay:     7,
				cost:       0.03,
				success:    0.78,
				autonomy:   0.70,
				compliance: 0.96,
			},
		},
	},
}

// characters lists the agents of all the cast's teams.
func characters() (all []character) {
	for _, team := range cast {
		all = append(all, team.agents...)
	}
	return all
}

// named finds one of the cast, or the adapter. Any other name is a mistake in the script.
func named(name string) character {
	all := append(characters(), tuned)
	return all[slices.IndexFunc(all, func(c character) bool { return c.name == name })]
}
