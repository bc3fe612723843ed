package release

import (
	"encoding/json"
	"fmt"

	"tenure/core/rules/secrets"
	"tenure/store"
)

// maskForReader hides the secrets in an answer or a trace that is about to be shown, unless masking is turned off. It
// takes a pointer, which may be nil.
//
// A run's answers are stored whole. A resumed or composed run judges them again, and would pass a leak that was masked.
func maskForReader(tx *store.Tx, part any) error {
	encoded, err := json.Marshal(part)
	if err != nil {
		return fmt.Errorf("encoding part of a run: %w", err)
	}
	var masker secrets.Masker
	masked := masker.JSON(encoded)
	if !masker.Found() {
		return nil
	}
	masks, err := tx.Retention().MasksSecrets()
	if err != nil || !masks {
		return err
	}
	if err := json.Unmarshal(masked, part); err != nil {
		return fmt.Errorf("reading a masked part of a run: %w", err)
	}
	return nil
}
