package importer

import "bytes"

// isTerminalBench needs more than is_resolved, which a list of tickets may well have.
func isTerminalBench(first object, head []byte) bool {
	ownWords := hasKeys(first, "trial_name") || hasKeys(first, "failure_mode") || bytes.Contains(head, []byte(`"accuracy"`))
	return hasKeys(first, "task_id", "is_resolved") && !hasKeys(first, "success") && ownWords
}

// terminalBenchFields counts a trial that was never judged as a failure, as Terminal-Bench's accuracy does.
func terminalBenchFields(trial object) (object, error) {
	mode := textAt(trial, "failure_mode")
	episode := object{
		"success":          trial["is_resolved"],
		"task_id":          taskLabel(textAt(trial, "task_id")),
		"task_description": textAt(trial, "instruction"),
		"timestamp":        trial["trial_started_at"],
		"latency_ms":       millisecondsBetween(trial["agent_started_at"], trial["agent_ended_at"]),
		"metadata": object{
			"benchmark":    string(TerminalBench),
			"trial":        trial["trial_name"],
			"failure_mode": mode,
			"tests":        trial["parser_results"],
		},
	}
	if trial["is_resolved"] == nil {
		episode["success"] = false
	}
	if episode["success"] == false && mode != "" && mode != "unset" && mode != "none" {
		episode["error_reason"] = "the trial ended with " + mode
	}
	used := usage{}
	used.add("input_tokens", trial, "total_input_tokens")
	used.add("output_tokens", trial, "total_output_tokens")
	used.fill(episode)
	return episode, nil
}
