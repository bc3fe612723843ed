package api

func (s *server) ruleRoutes() {
	serve(s, "GET /rules", "List the episode rules", withoutInput(s.core.Rules.List))
	serve(s, "GET /rules/{name}", "Get an episode rule", byName(s.core.Rules.Get))
	serve(s, "POST /rule-trials", "Try episode rules on recent episodes", withBody(s.core.Rules.Try))
}
