package store

import (
	"fmt"
	"math"
	"strconv"

	"tenure/core/rules/listing"
)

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

// newestFirst pages through "SELECT columns FROM source", where source ends in a WHERE clause, by falling id.
func newestFirst[T any](
	tx *Tx, page listing.Request, idOf func(T) int64, idColumn, columns, source string, args ...any,
) (listing.Page[T], error) {
	before, err := page.Number(math.MaxInt64)
	if err != nil {
		return listing.Page[T]{}, err
	}
	var total int
	if page.NeedsTotal() {
		total, err = value[int](tx, "SELECT count(*) FROM "+source, args...)
		if err != nil {
			return listing.Page[T]{}, err
		}
	}
	rows, err := list[T](tx, fmt.Sprintf("SELECT %s FROM %s AND %s < %d ORDER BY %[3]s DESC LIMIT %[5]d",
		columns, source, idColumn, before, page.Size()+1), args...)
	if err != nil {
		return listing.Page[T]{}, err
	}
	return listing.Trim(rows, total, page, func(last T) string { return strconv.FormatInt(idOf(last), 10) }), nil
}
