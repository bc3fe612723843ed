package intake

import (
	"context"
	"fmt"
	"strings"

	"tenure/core/base"

	"tenure/core/formats/otlp"
	"tenure/core/rules/auth"
	"tenure/core/rules/listing"
	"tenure/store"
)

// Mappings returns a page of the rules that turn evaluation results into fields.
func (s Telemetry) Mappings(ctx context.Context, actor auth.Actor, page listing.Request) (listing.Page[otlp.Mapping], error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (none listing.Page[otlp.Mapping], err error) {
		mappings, err := tx.Traces().Mappings()
		if err != nil {
			return none, err
		}
		return listing.Slice(mappings, page)
	})
}

// SetMapping adds or replaces a rule, and then applies it to the results that were waiting for one.
// If that breaks off, setting the rule again takes up the rest.
func (s Telemetry) SetMapping(ctx context.Context, actor auth.Actor, rule otlp.Rule) (otlp.Mapping, error) {
	var waiting []string
	mapping, err := base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (mapping otlp.Mapping, err error) {
		rule.Evaluation = strings.TrimSpace(rule.Evaluation)
		if err := rule.Validate(); err != nil {
			return mapping, err
		}
		if mapping, err = tx.Traces().SetMapping(rule); err != nil {
			return mapping, err
		}
		if waiting, err = tx.Traces().Awaiting(rule.Evaluation); err != nil {
			return mapping, err
		}
		return mapping, auditMapping(tx, actor, "Set", mapping)
	})
	if err != nil {
		return mapping, err
	}
	return mapping, s.reassemble(ctx, actor, waiting, nil)
}

// RemoveMapping deletes a rule. The episodes keep what it gave them.
func (s Telemetry) RemoveMapping(ctx context.Context, actor auth.Actor, id int64) error {
	return base.Do(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) error {
		mapping, err := tx.Traces().RemoveMapping(id)
		if err != nil {
			return err
		}
		return auditMapping(tx, actor, "Removed", mapping)
	})
}

func auditMapping(tx *store.Tx, actor auth.Actor, verb string, mapping otlp.Mapping) error {
	return tx.Audit().Append(actor, auth.AuditEntry{
		Action: "evaluation_mapping." + strings.ToLower(verb), Details: mapping,
		Summary: fmt.Sprintf("%s the mapping of the evaluation %s to %s", verb, mapping.Evaluation, mapping.Field),
	})
}
