package tasks

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/benchmark"
	"tenure/core/rules/stats"
	"tenure/store"
)

// Cases returns a version of the cases, or for nil the current one.
func (s Benchmarks) Cases(ctx context.Context, actor auth.Actor, version *int) (benchmark.CaseSet, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (benchmark.CaseSet, error) { return caseSet(tx, version) })
}

func caseSet(tx *store.Tx, version *int) (benchmark.CaseSet, error) {
	if version == nil {
		newest, err := tx.Benchmarks().CasesVersion()
		if err != nil {
			return benchmark.CaseSet{}, err
		}
		version = &newest
	}
	if *version != 0 {
		return tx.Benchmarks().Cases(*version)
	}
	cases, err := benchmark.ParseCases(benchmark.Starter)
	return benchmark.CaseSet{Cases: cases, Source: benchmark.Starter}, err
}

// SaveCases makes a file the current cases, as a new version unless its cases are those already.
func (s Benchmarks) SaveCases(ctx context.Context, actor auth.Actor, source []byte) (benchmark.CaseSet, error) {
	return s.EditCases(ctx, actor, source, "")
}

// EditCases is SaveCases for text that was edited while basedOn was the current version. It is refused if another is by now,
// since it would undo that change. An empty basedOn replaces any.
func (s Benchmarks) EditCases(ctx context.Context, actor auth.Actor, source []byte, basedOn string) (benchmark.CaseSet, error) {
	if err := actor.Require(auth.Operate); err != nil {
		return benchmark.CaseSet{}, err
	}
	cases, err := benchmark.ParseCases(source)
	if err != nil {
		return benchmark.CaseSet{}, err
	}
	return base.InTransaction(ctx, s.db.Write, actor.Workspace, func(tx *store.Tx) (benchmark.CaseSet, error) {
		if err := tx.Benchmarks().LockCases(); err != nil {
			return benchmark.CaseSet{}, err
		}
		current, err := caseSet(tx, nil)
		if err != nil || sameCases(current.Cases, cases) {
			return current, err
		}
		if basedOn != "" && basedOn != fmt.Sprint(current.Version) {
			return current, base.StaleEdit(fmt.Sprintf("%s saved version %d", current.SavedBy, current.Version))
		}
		set := benchmark.CaseSet{
			Version: current.Version + 1,
			SavedBy: actor.Name,
			SavedAt: &tx.Now,
			Cases:   cases,
			Source:  source,
		}
		if err := tx.Benchmarks().AddCases(set); err != nil {
			return set, err
		}
		summary := fmt.Sprintf("Saved version %d of the benchmark cases, with %s", set.Version, stats.Plural(len(cases), "case"))
		return set, base.Audit(tx, actor, "benchmark.cases_saved", summary)
	})
}

// sameCases compares them as they are stored, where an empty list is no list.
func sameCases(a, b []benchmark.Question) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
