package dispatch

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/budget"
	"tenure/core/rules/fleet"
	"tenure/core/rules/judging"
	"tenure/core/rules/listing"
	"tenure/core/rules/policy"
	"tenure/store"
)

// spendDays is how far back the daily spend is shown.
const spendDays = 90

// Budgets shows spend against its caps, and announces when it nears them.
type Budgets struct {
	db      *store.DB
	reports *base.ReportCache
}

// NewBudgets returns the service over a database.
func NewBudgets(db *store.DB, reports *base.ReportCache) Budgets {
	return Budgets{db: db, reports: reports}
}

// TeamSpend is a team's month. Its cap is the monthly one.
type TeamSpend struct {
	budget.Account
	DailyCapUSD *float64     `json:"daily_budget_usd"`
	TaskCapUSD  *float64     `json:"task_budget_usd"`
	Month       budget.Spend `json:"month"`
}

// AgentSpend is an agent's day and month. Its cap is the daily one.
type AgentSpend struct {
	budget.Account
	OwnCap bool         `json:"own_cap" doc:"Whether the cap is its own, and not its team's"`
	Today  budget.Spend `json:"today"`
	Month  budget.Spend `json:"month"`
}

// SpendReport is what the workspace, or one team of it, has spent.
type SpendReport struct {
	base.AsOf
	Month      budget.Spend             `json:"month"`
	Today      budget.Spend             `json:"today"`
	Days       []budget.DaySpend        `json:"days" doc:"The last 90, up to today"`
	Alerts     []budget.Account         `json:"alerts" doc:"The budgets at a warning or at their cap, the fullest first"`
	Teams      []TeamSpend              `json:"teams"`
	Agents     listing.Page[AgentSpend] `json:"agents" doc:"The month's highest spend first"`
	ListPrices bool                     `json:"list_prices" doc:"Some of the month's cost is at public list prices"`
	Judge      judging.Spend            `json:"judge" doc:"What the workspace's judge has spent this month, which is in none of the other sums"`

	AllTeams []fleet.Team   `json:"-"`
	Policy   policy.Budgets `json:"-"`
}

// ExportRows returns what an export of it lists.
func (r SpendReport) ExportRows() listing.Rows { return r.Agents.ExportRows() }

// pastSpend is what a spend report sums over many days. Caps never read it.
type pastSpend struct {
	Days         []budget.DaySpend
	Month, Today map[int64]budget.Spend
}

// CachedSpend has the past spend of one team, or of the workspace for an empty name.
var CachedSpend = base.CachedReport[string, pastSpend]{Name: "spend", Work: sumPastSpend}

func sumPastSpend(tx *store.Tx, team string) (past pastSpend, err error) {
	if team != "" {
		_, err = tx.Teams().Get(team)
	}
	if err != nil {
		return past, err
	}
	if past.Days, err = tx.Budgets().ByDay(team, tx.Today().AddDate(0, 0, 1-spendDays), tx.Today()); err != nil {
		return past, err
	}
	first := budget.MonthOf(tx.Today())
	if past.Month, err = tx.Budgets().ByAgent(first, first.AddDate(0, 1, -1)); err != nil {
		return past, err
	}
	past.Today, err = tx.Budgets().ByAgent(tx.Today(), tx.Today())
	return past, err
}

// Report returns the spend of a team or, if that is empty, of the workspace.
func (s Budgets) Report(ctx context.Context, actor auth.Actor, team string, page listing.Request) (SpendReport, error) {
	past, asOf, err := CachedSpend.Get(ctx, s.reports, actor, team)
	if err != nil {
		return SpendReport{}, err
	}
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (report SpendReport, err error) {
		report.AsOf = asOf
		report.Days = past.Days
		current, err := tx.Policies().Current()
		if err != nil {
			return report, err
		}
		report.Policy = current.Budgets
		if report.Judge, err = tx.Judges().SpendSince(budget.MonthOf(tx.Today())); err != nil {
			return report, err
		}
		if report.Alerts, err = BudgetAlerts(tx, report.Policy); err != nil {
			return report, err
		}
		report.Alerts = slices.DeleteFunc(report.Alerts, func(alert budget.Account) bool {
			return team != "" && alert.Team != team
		})
		if report.AllTeams, err = tx.Teams().All(); err != nil {
			return report, err
		}
		agents, err := agentSpends(tx, past, report.AllTeams, team, report.Policy)
		if err != nil {
			return report, err
		}
		report.ListPrices, err = listedThisMonth(tx, team)
		if err != nil {
			return report, err
		}
		report.sumTeams(agents, team)
		report.Agents, err = listing.Slice(agents, page)
		return report, err
	})
}

// listedThisMonth reports whether one team, or any, has paid a list price this month.
func listedThisMonth(tx *store.Tx, team string) (bool, error) {
	agents, err := tx.Agents().Roster()
	if err != nil {
		return false, err
	}
	agents = slices.DeleteFunc(agents, func(agent fleet.Agent) bool { return team != "" && agent.Team != team })
	return tx.Prices().AnyListed(fleet.AgentIDs(agents), fleet.StartOf(budget.MonthOf(tx.Today()), tx.Workspace.Zone()))
}

// agentSpends lists the agents of one team or of all, but for retired ones that have not worked this month.
func agentSpends(tx *store.Tx, past pastSpend, teams []fleet.Team, only string, lines policy.Budgets) ([]AgentSpend, error) {
	agents, err := tx.Agents().Roster()
	if err != nil {
		return nil, err
	}
	month := past.Month
	today := past.Today
	teamOf := map[int64]fleet.Team{}
	rows := []AgentSpend{}
	for _, team := range teams {
		teamOf[team.ID] = team
	}
	for _, agent := range agents {
		if (only != "" && agent.Team != only) || (agent.Status == fleet.Retired && month[agent.ID].Episodes == 0) {
			continue
		}
		team := teamOf[agent.TeamID]
		use := budget.Use{CapUSD: cmp.Or(agent.DailyBudgetUSD, team.DailyBudgetUSD), SpentUSD: today[agent.ID].Known()}
		rows = append(rows, AgentSpend{
			Account: budget.Account{
				TeamID:  team.ID,
				Team:    team.Name,
				AgentID: agent.ID,
				Agent:   agent.Name,
				AtCap:   team.AtCap,
				Use:     use,
				State:   use.State(lines),
			},
			OwnCap: agent.DailyBudgetUSD != nil,
			Today:  budget.NoSpend().Plus(today[agent.ID]),
			Month:  budget.NoSpend().Plus(month[agent.ID]),
		})
	}
	slices.SortStableFunc(rows, func(a, b AgentSpend) int { return cmp.Compare(b.Month.Known(), a.Month.Known()) })
	return rows, nil
}

func (r *SpendReport) sumTeams(agents []AgentSpend, only string) {
	months := map[int64]budget.Spend{}
	r.Month = budget.NoSpend()
	r.Today = budget.NoSpend()
	r.Teams = []TeamSpend{}
	for _, agent := range agents {
		r.Month = r.Month.Plus(agent.Month)
		r.Today = r.Today.Plus(agent.Today)
		months[agent.TeamID] = months[agent.TeamID].Plus(agent.Month)
	}
	for _, team := range r.AllTeams {
		if month := budget.NoSpend().Plus(months[team.ID]); team.Name == only ||
			(only == "" && (team.RetiredAt == nil || month.Episodes > 0)) {
			use := budget.Use{CapUSD: team.MonthlyBudgetUSD, SpentUSD: month.Known()}
			r.Teams = append(r.Teams, TeamSpend{
				Account: budget.Account{
					TeamID: team.ID,
					Team:   team.Name,
					AtCap:  team.AtCap,
					Use:    use,
					State:  use.State(r.Policy),
				},
				DailyCapUSD: team.DailyBudgetUSD,
				TaskCapUSD:  team.TaskBudgetUSD,
				Month:       month,
			})
		}
	}
}

// SetAgentCap gives an agent a daily cap of its own, or for nil its team's again.
func (s Budgets) SetAgentCap(ctx context.Context, actor auth.Actor, name string, capUSD *float64) (fleet.Agent, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (fleet.Agent, error) {
		before, err := tx.Agents().Lock(name)
		if err != nil {
			return before, err
		}
		if err := fleet.CheckAmount("daily_budget_usd", capUSD); err != nil {
			return before, err
		}
		agent := before
		agent.DailyBudgetUSD = capUSD
		if reflect.DeepEqual(before, agent) {
			return agent, nil
		}
		if err := tx.Budgets().SetAgentCap(agent.ID, capUSD); err != nil {
			return agent, err
		}
		entry := base.ChangeEntry("agent", name, before, agent)
		entry.AgentID = &agent.ID
		return agent, tx.Audit().Append(actor, entry)
	})
}
