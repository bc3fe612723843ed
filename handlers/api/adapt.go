package api

import (
	"context"

	"tenure/core/rules/auth"
	"tenure/core/rules/listing"
)

// Named addresses a record by its name.
type Named struct {
	Name string `path:"name"`
}

// Numbered addresses a record by its id.
type Numbered struct {
	ID int64 `path:"id"`
}

// withBody serves a use case whose only input is the body.
func withBody[Body, Out any](act func(context.Context, auth.Actor, Body) (Out, error)) handler[struct{ Body Body }, Out] {
	return func(ctx context.Context, actor auth.Actor, in *struct{ Body Body }) (Out, error) {
		return act(ctx, actor, in.Body)
	}
}

// onlyBody is withBody for a use case that has no result.
func onlyBody[Body any](
	act func(context.Context, auth.Actor, Body) error,
) func(context.Context, auth.Actor, *struct{ Body Body }) error {
	return func(ctx context.Context, actor auth.Actor, in *struct{ Body Body }) error {
		return act(ctx, actor, in.Body)
	}
}

// withoutInput serves a use case that needs only its actor.
func withoutInput[Out any](act func(context.Context, auth.Actor) (Out, error)) handler[struct{}, Out] {
	return func(ctx context.Context, actor auth.Actor, _ *struct{}) (Out, error) { return act(ctx, actor) }
}

// byName serves a use case whose only input is the name in the path.
func byName[Out any](act func(context.Context, auth.Actor, string) (Out, error)) handler[Named, Out] {
	return func(ctx context.Context, actor auth.Actor, in *Named) (Out, error) { return act(ctx, actor, in.Name) }
}

// onlyName is byName for a use case that has no result.
func onlyName(act func(context.Context, auth.Actor, string) error) func(context.Context, auth.Actor, *Named) error {
	return func(ctx context.Context, actor auth.Actor, in *Named) error { return act(ctx, actor, in.Name) }
}

// byNumber serves a use case whose only input is the id in the path.
func byNumber[Out any](act func(context.Context, auth.Actor, int64) (Out, error)) handler[Numbered, Out] {
	return func(ctx context.Context, actor auth.Actor, in *Numbered) (Out, error) { return act(ctx, actor, in.ID) }
}

// onlyNumber is byNumber for a use case that has no result.
func onlyNumber(act func(context.Context, auth.Actor, int64) error) func(context.Context, auth.Actor, *Numbered) error {
	return func(ctx context.Context, actor auth.Actor, in *Numbered) error { return act(ctx, actor, in.ID) }
}

// withUpload serves a use case whose only input is a body that it parses itself.
func withUpload[Out any](act func(context.Context, auth.Actor, []byte) (Out, error)) handler[struct{ Upload }, Out] {
	return func(ctx context.Context, actor auth.Actor, in *struct{ Upload }) (Out, error) {
		return act(ctx, actor, in.bytes)
	}
}

// byPage serves a list that has no filter.
func byPage[Out any](act func(context.Context, auth.Actor, listing.Request) (Out, error)) handler[listing.Request, Out] {
	return func(ctx context.Context, actor auth.Actor, in *listing.Request) (Out, error) {
		return act(ctx, actor, *in)
	}
}

// inPages is byPage for a list that core returns whole.
func inPages[T any](act func(context.Context, auth.Actor) ([]T, error)) handler[listing.Request, listing.Page[T]] {
	return func(ctx context.Context, actor auth.Actor, in *listing.Request) (listing.Page[T], error) {
		all, err := act(ctx, actor)
		return paged(all, err, *in)
	}
}

// paged cuts a page from a list that core returns whole.
func paged[T any](all []T, err error, page listing.Request) (listing.Page[T], error) {
	if err != nil {
		return listing.Page[T]{}, err
	}
	return listing.Slice(all, page)
}

// orZero reads a body that may be left out.
func orZero[T any](body *T) (value T) {
	if body != nil {
		value = *body
	}
	return value
}
