package demo

// work is one type of task.
type work struct {
	taskType, skill string
	// prompt has a %d for the number of a case.
	prompt, answer, lesson string
	failures               []string
}

var (
	refunds = work{
		taskType: "refunds",
		skill:    "refunds",
		prompt:   "Decide on the refund request for order %d.",
		answer:   "Checked the order against the returns policy and answered the customer.",
		lesson:   "Check the delivery date before quoting the 30-day rule.",
		failures: []string{"Refunded outside the policy window", "Wrong amount refunded"},
	}
	triage = work{
		taskType: "triage",
		skill:    "triage",
		prompt:   "Classify support ticket %d and route it to a queue.",
		answer:   "Labelled the ticket and sent it to the matching queue.",
		lesson:   "Billing words in a subject often hide a login problem.",
		failures: []string{"Routed to the wrong queue", "Missed an urgent ticket"},
	}
	invoices = work{
		taskType: "invoices",
		skill:    "invoices",
		prompt:   "Match supplier invoice %d with its purchase order.",
		answer:   "Matched the lines and flagged the differences.",
		lesson:   "Credit notes carry the original invoice number in their reference.",
		failures: []string{"Matched the wrong purchase order", "Missed a duplicate invoice"},
	}
	expenses = work{
		taskType: "expenses",
		skill:    "expenses",
		prompt:   "Audit expense report %d against the travel policy.",
		answer:   "Compared each receipt with the policy's limits.",
		lesson:   "Convert currencies at the rate of the receipt's date.",
		failures: []string{"Approved a claim without a receipt", "Used the wrong exchange rate"},
	}
	vatReturns = work{
		taskType: "vat-returns",
		skill:    "vat",
		prompt:   "Prepare section %d of the quarterly VAT return.",
		answer:   "Summed the taxable supplies and drafted the section.",
		lesson:   "Reverse-charge invoices belong in both boxes.",
		failures: []string{"Applied the wrong VAT rate", "Left out a reverse-charge invoice"},
	}
	reviews = work{
		taskType: "code-review",
		skill:    "review",
		prompt:   "Review pull request %d for defects.",
		answer:   "Read the change, ran its tests and left comments.",
		lesson:   "Read the migration before the code that uses it.",
		failures: []string{"Missed a race condition", "Approved a failing build"},
	}
	incidents = work{
		taskType: "incidents",
		skill:    "operations",
		prompt:   "Find the cause of alert %d and propose a fix.",
		answer:   "Traced the alert to a recent deploy and proposed a rollback.",
		lesson:   "Compare with the last deploy before reading logs.",
		failures: []string{"Blamed the wrong service", "Ran out of steps"},
	}
	summaries = work{
		taskType: "summaries",
		skill:    "writing",
		prompt:   "Summarise research paper %d for the weekly digest.",
		answer:   "Wrote five sentences with the main result and its limits.",
		lesson:   "Quote effect sizes, not only significance.",
		failures: []string{"Invented a citation", "Left out the main result"},
	}
	searches = work{
		taskType: "literature-search",
		skill:    "search",
		prompt:   "Find prior work on question %d.",
		answer:   "Listed the closest papers, with a line on each.",
		lesson:   "Search for the older name of a method too.",
		failures: []string{"Missed the key paper", "Returned retracted papers"},
	}
)
