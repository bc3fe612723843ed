package handlers

import (
	"cmp"

	"tenure/core/evidence"
	"tenure/core/rules/constitution"
	"tenure/core/rules/fleet"
	"tenure/core/rules/judging"
	"tenure/views/govern"
)

func (s *server) judgePage(r *request) error {
	report, err := s.core.Judges.Report(r.ctx, r.actor)
	return r.show(govern.Judge(report, nil), err)
}

func (s *server) saveJudge(r *request) error {
	if r.removes() {
		err := s.core.Judges.Remove(r.ctx, r.actor)
		return r.finish(err, s.judgePage, r.path("judge"), "The judge is off, and its secret is removed.")
	}
	report, err := s.core.Judges.Report(r.ctx, r.actor)
	if err != nil {
		return err
	}
	request, err := typedJudge(r, cmp.Or(report.Settings, &judging.Settings{}))
	if err != nil {
		return r.refuse(err, s.judgePage)
	}
	_, err = s.core.Judges.Set(r.ctx, r.actor, request)
	return r.finish(err, s.judgePage, r.path("judge"), "The judge is saved.")
}

// typedJudge keeps the stored value of each field that was not edited, and of all that the form does not show.
func typedJudge(r *request, stored *judging.Settings) (request evidence.JudgeRequest, err error) {
	restore := r.dropUnedited()
	defer restore()
	request.Endpoint = stored.Endpoint
	request.URL = *cmp.Or(r.edited("url"), &request.URL)
	request.Model = *cmp.Or(r.edited("model"), &request.Model)
	request.SystemPrompt = *cmp.Or(r.edited("system_prompt"), &request.SystemPrompt)
	request.Secret = fleet.Secret(r.FormValue("secret"))
	if request.DailyCapUSD, err = r.optionalNumber("daily_cap_usd"); err != nil {
		return request, err
	}
	percent, err := r.optionalNumber("sample_share")
	if err != nil || percent == nil {
		return request, err
	}
	request.SampleShare = new(*percent / 100)
	return request, nil
}

// tryQuestion answers with the page itself. A reload asks the judge nothing again, since its answers are kept.
func (s *server) tryQuestion(r *request) error {
	inForce, err := s.core.Rules.Get(r.ctx, r.actor, r.name())
	if err != nil {
		return err
	}
	rule := inForce.Rule
	trial, err := s.core.Judges.Try(r.ctx, r.actor, evidence.QuestionTest{Ask: r.FormValue("ask"), Then: rule.Then})
	if err != nil {
		return r.refuse(err, s.judgePage)
	}
	rule.Ask = trial.Rule.Ask
	preview := rulesPreview(r, map[string]*constitution.Rule{rule.Name: &rule})
	report, err := s.core.Judges.Report(r.ctx, r.actor)
	return r.show(govern.Judge(report, &govern.JudgeTrial{QuestionTrial: trial, Rule: rule, Preview: preview}), err)
}
