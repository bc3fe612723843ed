package store

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/iancoleman/strcase"
	"github.com/jmoiron/sqlx/reflectx"

	"tenure/core/rules/fault"
)

// In the helpers of this file, $1 is always the transaction's workspace and the arguments follow from $2.
// Postgres refuses a query that leaves $1 out, so none can forget its workspace.
// A transaction that is bound to no workspace, as for signing in, numbers its arguments from $1.

func (tx *Tx) arguments(args []any) []any {
	if tx.Workspace.ID == 0 {
		return args
	}
	return append([]any{tx.Workspace.ID}, args...)
}

// unbound returns the same transaction without its workspace, for the tables that belong to none.
func (tx *Tx) unbound() *Tx { return &Tx{Now: tx.Now, ctx: tx.ctx, sql: tx.sql, turns: tx.turns} }

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.affect(query, args...)
	return err
}

// affect runs a statement and returns the number of rows that it changed.
func (tx *Tx) affect(query string, args ...any) (int, error) {
	result, err := tx.sql.ExecContext(tx.ctx, query, tx.arguments(args)...)
	if err != nil {
		return 0, inQuery(err)
	}
	count, err := result.RowsAffected()
	return int(count), err
}

// affectsAny runs a statement and reports whether it changed a row.
func (tx *Tx) affectsAny(query string, args ...any) (bool, error) {
	count, err := tx.affect(query, args...)
	return count > 0, err
}

// change runs a statement that has to find its row.
func (tx *Tx) change(what, query string, args ...any) error {
	count, err := tx.affect(query, args...)
	if err != nil {
		return err
	}
	if count == 0 {
		return notFound(what)
	}
	return nil
}

// each passes on every row. Columns fill the fields of T by name, and a jsonb column fills a field of any shape.
func each[T any](tx *Tx, take func(T), query string, args ...any) error {
	if err := scanEach(tx, take, query, args...); err != nil {
		return inQuery(err)
	}
	return nil
}

func scanEach[T any](tx *Tx, take func(T), query string, args ...any) error {
	ctx, endTurn, err := tx.takeTurn()
	if err != nil {
		return err
	}
	defer endTurn()
	rows, err := tx.sql.QueryContext(ctx, query, tx.arguments(args)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var item, zero T
	targets, err := scanTargets(rows, &item)
	if err != nil {
		return err
	}
	for rows.Next() {
		item = zero // the targets point into item, and a NULL in a JSON column would leave the last row's value
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		take(item)
	}
	return rows.Err()
}

// list returns every row.
func list[T any](tx *Tx, query string, args ...any) ([]T, error) {
	items := []T{}
	if err := each(tx, func(item T) { items = append(items, item) }, query, args...); err != nil {
		return nil, err
	}
	return items, nil
}

// find returns the first row, or nil.
func find[T any](tx *Tx, query string, args ...any) (*T, error) {
	items, err := list[T](tx, query, args...)
	if err != nil || len(items) == 0 {
		return nil, err
	}
	return &items[0], nil
}

// get returns the first row, or a NotFound fault that says what is missing.
func get[T any](tx *Tx, what, query string, args ...any) (item T, err error) {
	found, err := find[T](tx, query, args...)
	if err != nil {
		return item, err
	}
	if found == nil {
		return item, notFound(what)
	}
	return *found, nil
}

// value returns the result of a query that always has one row.
func value[T any](tx *Tx, query string, args ...any) (T, error) {
	return get[T](tx, "result", query, args...)
}

func notFound(what string) error { return fault.New(fault.NotFound, "there is no %s", what) }

// scanTargets points each of the result's columns at its field of item, or the only column at item itself.
func scanTargets[T any](rows *sql.Rows, item *T) ([]any, error) {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	kind := reflect.TypeFor[T]()
	targets := make([]any, len(columns))
	for i, column := range columns {
		targets[i] = item
		if kind.Kind() == reflect.Struct && kind != reflect.TypeFor[time.Time]() {
			path := fieldPath(kind, column.Name())
			if path == nil {
				return nil, fmt.Errorf("%s has no field for column %s", kind, column.Name())
			}
			targets[i] = reflect.ValueOf(item).Elem().FieldByIndex(path).Addr().Interface()
		}
		if strings.HasPrefix(column.DatabaseTypeName(), "JSON") {
			targets[i] = jsonTarget{targets[i]}
		}
	}
	return targets, nil
}

var mapper = reflectx.NewMapperFunc("db", strcase.ToSnake)

// fieldPath finds a column's field. A column named after an embedded struct fills all of it.
func fieldPath(kind reflect.Type, column string) []int {
	fields := mapper.TypeMap(kind)
	if field, found := fields.Names[column]; found {
		return field.Index
	}
	for _, field := range fields.Index {
		if field.Embedded && field.Name == column {
			return field.Index
		}
	}
	return nil
}

type jsonTarget struct{ pointer any }

// Scan keeps the digits of numbers in free-form values, and leaves the field as it is for NULL.
func (t jsonTarget) Scan(source any) error {
	encoded, present := source.([]byte)
	if !present {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	return decoder.Decode(t.pointer)
}
