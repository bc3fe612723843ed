package store

import (
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/jmoiron/sqlx"
)

// withoutZeros encodes as encoding/json does, but leaves out the fields that read back the same without being stored.
var withoutZeros = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv2.OmitZeroStructFields(true))

// copyDocuments stores a row for each item, which Postgres takes in while the next ones are encoded. into names a table and
// its columns: the workspace, the item's position from 1, the item as JSON, and then those that otherColumns fills.
func copyDocuments[T any](tx *Tx, into string, items []T, otherColumns func(*T) []any) error {
	statement, err := tx.sql.(*sqlx.Tx).PrepareContext(tx.ctx, "COPY "+into+" FROM STDIN")
	if err != nil {
		return fmt.Errorf("copying into %s: %w", into, err)
	}
	defer statement.Close()
	for i := range items {
		document, err := jsonv2.Marshal(&items[i], withoutZeros)
		if err != nil {
			return fmt.Errorf("encoding a document: %w", err)
		}
		row := append([]any{tx.Workspace.ID, i + 1, string(document)}, otherColumns(&items[i])...)
		if _, err := statement.ExecContext(tx.ctx, row...); err != nil {
			return fmt.Errorf("copying into %s: %w", into, err)
		}
	}
	if _, err := statement.ExecContext(tx.ctx); err != nil { // without a row it ends the copy, and waits for its result
		return fmt.Errorf("copying into %s: %w", into, err)
	}
	return nil
}
