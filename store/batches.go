package store

import (
	"fmt"
	"slices"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"tenure/core/rules/listing"
)

// documentsPerStatement bounds what one statement holds in memory, here and in Postgres.
const documentsPerStatement = 2000

// withoutZeros encodes as encoding/json does, but leaves out the fields that read back the same without being stored.
var withoutZeros = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv2.OmitZeroStructFields(true))

// insertDocuments runs "INSERT … SELECT …" over the items, which it reads as the jsonb d.document at d.position, from 1.
// $2 is their owner.
func insertDocuments[T any](tx *Tx, insert string, ownerID int64, items []T) error {
	before := 0
	for batch := range slices.Chunk(items, documentsPerStatement) {
		documents, err := jsonv2.Marshal(batch, withoutZeros)
		if err != nil {
			return fmt.Errorf("encoding documents: %w", err)
		}
		err = tx.exec(insert+` FROM (
			SELECT value AS document, $3 + ordinality AS position FROM jsonb_array_elements($4) WITH ORDINALITY) d`,
			ownerID, before, string(documents))
		if err != nil {
			return err
		}
		before += len(batch)
	}
	return nil
}

// byOffset pages through a query that ends in its ORDER BY. A row that comes or goes meanwhile shifts the later pages.
func byOffset[T any](tx *Tx, page listing.Request, total int, query string, args ...any) (listing.Page[T], error) {
	offset, err := page.Number(0)
	if err != nil {
		return listing.Page[T]{}, err
	}
	rows, err := list[T](tx, fmt.Sprintf("%s OFFSET %d LIMIT %d", query, offset, page.Size()+1), args...)
	if err != nil {
		return listing.Page[T]{}, err
	}
	return listing.Trim(rows, total, page, func(T) string { return strconv.FormatInt(offset+int64(page.Size()), 10) }), nil
}
