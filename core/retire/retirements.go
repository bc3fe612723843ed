package retire

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tenure/core/base"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/budget"
	"tenure/core/rules/fault"
	"tenure/core/rules/pruning"
	"tenure/core/rules/stats"
	"tenure/store"
)

// spendMonths is how many calendar months, the running one among them, the savings report shows.
const spendMonths = 12

// MeasuredRetirement is a retirement with the change in its team's work.
type MeasuredRetirement struct {
	pruning.Retirement
	Effect pruning.Effect `json:"effect"`
}

// Offboarding is what retiring an agent would do, or has done.
type Offboarding struct {
	Steps      []pruning.Step      `json:"steps"`
	Retirement *MeasuredRetirement `json:"retirement" doc:"Null until the request is approved"`
}

// Savings add up what pruning has saved.
type Savings struct {
	base.AsOf
	SavedUSD         *stats.Estimate      `json:"saved_usd" doc:"To date, over the retirements that could be measured; null if none could"`
	MonthlySavingUSD *stats.Estimate      `json:"monthly_saving_usd" doc:"Over those of them that have not been undone"`
	Unmeasured       int                  `json:"unmeasured" doc:"Retirements that the sums leave out"`
	Retirements      []MeasuredRetirement `json:"retirements" doc:"Newest first"`
	Months           []pruning.TeamMonth  `json:"months" doc:"By team, for the last 12 months, newest first"`
}

// CachedMonths has each team's work and cost by month.
var CachedMonths = base.CachedReport[struct{}, []pruning.TeamMonth]{Name: "months", Work: sumTeamMonths}

func sumTeamMonths(tx *store.Tx, _ struct{}) ([]pruning.TeamMonth, error) {
	current, err := tx.Policies().Current()
	if err != nil {
		return nil, err
	}
	months, err := tx.Retirements().TeamMonths(budget.MonthOf(tx.Today()).AddDate(0, 1-spendMonths, 0))
	if err != nil {
		return nil, err
	}
	for i := range months {
		months[i].Price(current.MinCostCoverage)
	}
	return months, nil
}

// Savings measures every retirement, and sums each team's months.
func (s Pruning) Savings(ctx context.Context, actor auth.Actor) (Savings, error) {
	months, asOf, err := CachedMonths.Get(ctx, s.reports, actor, struct{}{})
	if err != nil {
		return Savings{}, err
	}
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (savings Savings, err error) {
		savings.AsOf = asOf
		savings.Months = months
		if savings.Retirements, err = measureRetirements(tx, func(pruning.Retirement) bool { return true }); err != nil {
			return savings, err
		}
		for _, retirement := range savings.Retirements {
			savings.SavedUSD = sumKnown(savings.SavedUSD, retirement.Effect.SavedUSD)
			savings.MonthlySavingUSD = sumKnown(savings.MonthlySavingUSD, retirement.Effect.MonthlySavingUSD)
			if retirement.Effect.SavedUSD == nil {
				savings.Unmeasured++
			}
		}
		return savings, nil
	})
}

// SavedBetween is what retirements saved in a period, at the monthly rate measured for each. It is nil if none that
// has been measured, and still stands, was in force then.
func SavedBetween(tx *store.Tx, start, end time.Time) (*float64, error) {
	retirements, err := measureRetirements(tx, func(r pruning.Retirement) bool { return r.RetiredAt.Before(end) })
	if err != nil {
		return nil, err
	}
	if tx.Now.Before(end) {
		end = tx.Now
	}
	var saved *float64
	for _, retirement := range retirements {
		monthly := retirement.Effect.MonthlySavingUSD
		if monthly == nil {
			continue
		}
		inForce := min(end.Sub(start), end.Sub(retirement.RetiredAt))
		saved = cmp.Or(saved, new(0.0))
		*saved += monthly.Value * inForce.Hours() / (30 * 24)
	}
	return saved, nil
}

func sumKnown(a, b *stats.Estimate) *stats.Estimate {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(a.Plus(*b))
}

// Offboarding returns the steps and the effect of an agent's latest retirement.
func (s Pruning) Offboarding(ctx context.Context, actor auth.Actor, name string) (Offboarding, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (Offboarding, error) {
		agent, err := tx.Agents().Get(name)
		if err != nil {
			return Offboarding{}, err
		}
		found, err := offboarded(tx, func(r pruning.Retirement) bool { return r.AgentID == agent.ID })
		if err != nil {
			return Offboarding{}, err
		}
		if found == nil {
			return Offboarding{}, fault.New(fault.NotFound, "no request has retired %s", agent.Name)
		}
		return *found, nil
	})
}

// OffboardingOf gives the plan of a pending prune and the state of an approved one. For any other it is nil.
func OffboardingOf(tx *store.Tx, request approval.Approval) (*Offboarding, error) {
	switch request.Status {
	case approval.Pending:
		belongings, err := tx.Retirements().Belongings(*request.AgentID)
		if err != nil {
			return nil, err
		}
		return &Offboarding{Steps: belongings.Plan()}, nil
	case approval.Approved:
		return offboarded(tx, func(r pruning.Retirement) bool { return r.ApprovalID == request.ID })
	}
	return nil, nil
}

// offboarded returns the newest of the wanted retirements, or nil.
func offboarded(tx *store.Tx, wanted func(pruning.Retirement) bool) (*Offboarding, error) {
	measured, err := measureRetirements(tx, wanted)
	if err != nil || len(measured) == 0 {
		return nil, err
	}
	progress, err := tx.Retirements().Progress(measured[0].Retirement)
	if err != nil {
		return nil, err
	}
	return &Offboarding{Steps: measured[0].Steps(progress), Retirement: &measured[0]}, nil
}

func measureRetirements(tx *store.Tx, wanted func(pruning.Retirement) bool) ([]MeasuredRetirement, error) {
	current, err := tx.Policies().Current()
	if err != nil {
		return nil, err
	}
	all, err := tx.Retirements().Since(time.Unix(0, 0))
	if err != nil {
		return nil, err
	}
	measured := []MeasuredRetirement{}
	zone := tx.Workspace.Zone()
	for _, retirement := range all {
		if !wanted(retirement) {
			continue
		}
		days, err := tx.Retirements().TeamDays(retirement, pruning.FirstDay(pruning.ComparedDays+1, retirement.RetiredAt, zone))
		if err != nil {
			return nil, err
		}
		effect := retirement.Measure(days, all, current.MinCostCoverage, tx.Now, zone)
		measured = append(measured, MeasuredRetirement{Retirement: retirement, Effect: effect})
	}
	return measured, nil
}

// RecentRetirements lists those of the inbox's days that have not been undone.
func RecentRetirements(tx *store.Tx) ([]pruning.Retirement, error) {
	recent, err := tx.Retirements().Since(tx.Now.AddDate(0, 0, -base.AlarmDays))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(recent, func(r pruning.Retirement) bool { return r.RestoredAt != nil }), nil
}
