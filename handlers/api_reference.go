package handlers

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"tenure/core/rules/fault"
	"tenure/views/setup"
)

// apiReferencePage draws the OpenAPI document: its routes, or the one route or schema that the address names.
func (s *server) apiReferencePage(r *request) error {
	if name := r.QueryParam("schema"); name != "" {
		schema, known := s.openAPI.Components.Schemas.Map()[name]
		if !known {
			return fault.New(fault.NotFound, "the API has no such schema")
		}
		return r.render(setup.APISchema(name, s.fieldsOf(schema)))
	}
	operations := s.operations()
	id := r.QueryParam("route")
	if id == "" {
		routes := make([]setup.APIRoute, len(operations))
		for i, operation := range operations {
			routes[i] = routeOf(operation)
		}
		return r.render(setup.APIRoutes(routes))
	}
	position := slices.IndexFunc(operations, func(operation *huma.Operation) bool { return operation.OperationID == id })
	if position < 0 {
		return fault.New(fault.NotFound, "the API has no such route")
	}
	operation := operations[position]
	return r.render(setup.APIRoutePage(routeOf(operation), s.partsOf(operation)))
}

// operations come by topic, and then by path.
func (s *server) operations() []*huma.Operation {
	var all []*huma.Operation
	for _, item := range s.openAPI.Paths {
		all = append(all, item.Get, item.Post, item.Put, item.Delete)
	}
	all = slices.DeleteFunc(all, func(operation *huma.Operation) bool { return operation == nil })
	slices.SortFunc(all, func(a, b *huma.Operation) int {
		return cmp.Or(strings.Compare(a.Tags[0], b.Tags[0]), strings.Compare(a.Path, b.Path), strings.Compare(a.Method, b.Method))
	})
	return all
}

func routeOf(operation *huma.Operation) setup.APIRoute {
	return setup.APIRoute{
		ID: operation.OperationID, Topic: operation.Tags[0], Method: operation.Method, Path: operation.Path,
		Summary: operation.Summary, Description: operation.Description,
	}
}

// partsOf lists an operation's parameters, its bodies, and its replies other than errors.
func (s *server) partsOf(operation *huma.Operation) []setup.APIPart {
	var parts []setup.APIPart
	if len(operation.Parameters) > 0 {
		parameters := setup.APIPart{Title: "Parameters"}
		for _, parameter := range operation.Parameters {
			field := fieldOf(parameter.Name, parameter.Schema)
			field.Required = parameter.Required
			field.Doc = cmp.Or(parameter.Description, field.Doc)
			parameters.Fields = append(parameters.Fields, field)
		}
		parts = append(parts, parameters)
	}
	if operation.RequestBody != nil {
		parts = append(parts, s.bodiesOf("Request", operation.RequestBody.Content)...)
	}
	for _, status := range slices.Sorted(maps.Keys(operation.Responses)) {
		content := operation.Responses[status].Content
		switch {
		case status == "default":
		case len(content) == 0:
			parts = append(parts, setup.APIPart{Title: "Reply " + status})
		default:
			parts = append(parts, s.bodiesOf("Reply "+status, content)...)
		}
	}
	return parts
}

func (s *server) bodiesOf(title string, content map[string]*huma.MediaType) []setup.APIPart {
	var parts []setup.APIPart
	for _, mediaType := range slices.Sorted(maps.Keys(content)) {
		part := setup.APIPart{Title: title, MediaType: mediaType}
		if schema := content[mediaType].Schema; schema != nil {
			part.Fields = s.fieldsOf(schema)
		}
		parts = append(parts, part)
	}
	return parts
}

// fieldsOf lists an object's fields by name. Any other value is its own one field.
func (s *server) fieldsOf(schema *huma.Schema) []setup.APIField {
	if schema.Ref != "" {
		schema = s.openAPI.Components.Schemas.SchemaFromRef(schema.Ref)
	}
	if len(schema.Properties) == 0 {
		return []setup.APIField{fieldOf("The body", schema)}
	}
	var fields []setup.APIField
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		field := fieldOf(name, schema.Properties[name])
		field.Required = slices.Contains(schema.Required, name)
		fields = append(fields, field)
	}
	return fields
}

func fieldOf(name string, schema *huma.Schema) setup.APIField {
	field := setup.APIField{Name: name, Doc: schema.Description}
	field.Kind, field.Schema = kindOf(schema)
	for _, choice := range schema.Enum {
		field.Choices = append(field.Choices, fmt.Sprint(choice))
	}
	return field
}

// kindOf words a type, such as "list of", and names the schema that follows those words, if any does.
func kindOf(schema *huma.Schema) (kind, named string) {
	values, isMap := schema.AdditionalProperties.(*huma.Schema)
	switch {
	case schema.Ref != "":
		return "", path.Base(schema.Ref)
	case len(schema.OneOf) > 0: // the API's only choice is between a value and a list of them
		kind, named = kindOf(schema.OneOf[0])
		return "one or a list of " + kind, named
	case schema.Items != nil:
		kind, named = kindOf(schema.Items)
		return "list of " + kind, named
	case isMap:
		kind, named = kindOf(values)
		return "object of " + kind, named
	}
	kind = cmp.Or(schema.Format, schema.Type, "any JSON")
	if schema.Type == huma.TypeNumber || schema.Type == huma.TypeInteger {
		kind = schema.Type
	}
	if schema.Nullable {
		kind += " or null"
	}
	return kind, ""
}
