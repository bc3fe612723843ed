package teaching

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/curriculum"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
	"tenure/store"
)

// Curricula turns a domain's good work into steps that other agents can be put through.
type Curricula struct{ db *store.DB }

// NewCurricula returns the service over a database.
func NewCurricula(db *store.DB) Curricula {
	return Curricula{db: db}
}

// Preview makes a curriculum from a domain's best episodes, and stores nothing.
func (s Curricula) Preview(ctx context.Context, actor auth.Actor, domain string) (curriculum.Draft, error) {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (draft curriculum.Draft, err error) {
		if err := fleet.CheckName("domain", domain); err != nil {
			return draft, err
		}
		current, err := tx.Policies().Current()
		if err != nil {
			return draft, err
		}
		length, err := tx.Domains().OwnLength(domain)
		if err != nil {
			return draft, err
		}
		lessons := tx.Lessons(domain, current.Settings)
		scores, err := lessons.Scores()
		if err != nil {
			return draft, err
		}
		sources, err := lessons.Best(*cmp.Or(length, new(current.UnlearntLength())), current.Routing)
		return curriculum.Generate(domain, sources, scores, current.Settings), err
	})
}

// Generate stores what Preview shows, as a draft. A domain with nothing to teach from is refused with the preview's warning.
func (s Curricula) Generate(ctx context.Context, actor auth.Actor, domain string) (curriculum.Curriculum, error) {
	if err := actor.Require(auth.Operate); err != nil {
		return curriculum.Curriculum{}, err
	}
	draft, err := s.Preview(ctx, actor, domain)
	if err != nil {
		return curriculum.Curriculum{}, err
	}
	if len(draft.Steps) == 0 {
		return curriculum.Curriculum{}, fault.New(fault.Invalid, "%s", draft.Warnings[0])
	}
	return s.keep(ctx, actor, draft, "Generated")
}

// Upload stores a hand-written curriculum as a draft.
func (s Curricula) Upload(ctx context.Context, actor auth.Actor, file []byte) (curriculum.Curriculum, error) {
	passScore, err := base.ReadIf(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (float64, error) {
		current, err := tx.Policies().Current()
		return current.LessonScore, err
	})
	if err != nil {
		return curriculum.Curriculum{}, err
	}
	content, err := curriculum.Parse(file, passScore)
	if err != nil {
		return curriculum.Curriculum{}, err
	}
	return s.keep(ctx, actor, curriculum.Draft{Content: content, Warnings: []string{}}, "Uploaded")
}

// keep stores a draft. One that has no version gets its number among the domain's curricula.
func (s Curricula) keep(
	ctx context.Context, actor auth.Actor, given curriculum.Draft, verb string,
) (curriculum.Curriculum, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (stored curriculum.Curriculum, err error) {
		if err := tx.Teams().LockOrgChart(); err != nil {
			return stored, err
		}
		draft := given
		earlier, err := tx.Curricula().Count(draft.Domain)
		if err != nil {
			return stored, err
		}
		draft.Version = cmp.Or(draft.Version, strconv.Itoa(earlier+1))
		id, err := tx.Curricula().Create(draft, draft.FileName(tx.Now.In(tx.Workspace.Zone())), actor.Name)
		if err != nil {
			return stored, err
		}
		summary := fmt.Sprintf("%s version %s of the curriculum for %s: %s", verb, draft.Version, draft.Domain, draft.Size())
		err = base.Audit(tx, actor, "curriculum.drafted", summary)
		if err != nil {
			return stored, err
		}
		return tx.Curricula().Get(id)
	})
}

// List returns a page of curricula without their steps, newest first. An empty domain stands for all.
func (s Curricula) List(
	ctx context.Context, actor auth.Actor, domain string, page listing.Request,
) (listing.Page[curriculum.Curriculum], error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (listing.Page[curriculum.Curriculum], error) {
		if err := fleet.CheckLabel("domain", domain); err != nil {
			return listing.Page[curriculum.Curriculum]{}, err
		}
		return tx.Curricula().List(domain, page)
	})
}

// Get returns a curriculum with its steps.
func (s Curricula) Get(ctx context.Context, actor auth.Actor, id int64) (curriculum.Curriculum, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (curriculum.Curriculum, error) { return tx.Curricula().Get(id) })
}

// File returns a curriculum as YAML, with its file's name.
func (s Curricula) File(ctx context.Context, actor auth.Actor, id int64) (name string, content []byte, err error) {
	stored, err := s.Get(ctx, actor, id)
	if err != nil {
		return stored.File, content, err
	}
	content, err = stored.YAML()
	return stored.File, content, err
}

// Index returns index.yaml, which lists the published curricula.
func (s Curricula) Index(ctx context.Context, actor auth.Actor) ([]byte, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) ([]byte, error) {
		published, err := tx.Curricula().Published("")
		if err != nil {
			return nil, err
		}
		return curriculum.Index(published)
	})
}
