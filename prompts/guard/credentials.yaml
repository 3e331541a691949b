# The guard `privacy` looks for these, beside the personal data that the rule `pii` finds.
- (?-u:\b)(sk|rk)[-_](proj-|ant-|live_|test_)?[A-Za-z0-9_-]{20,}
- (?-u:\b)(AKIA|ASIA)[A-Z0-9]{16}
- (?-u:\b)AIza[A-Za-z0-9_-]{35}
- (?-u:\b)(gh[pousr]_|github_pat_|glpat-|hf_)[A-Za-z0-9_-]{20,}
- (?-u:\b)xox[abprs]-[A-Za-z0-9-]{10,}
- (?-u:\b)eyJ[A-Za-z0-9_-]{10,}\.eyJ[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]*
- '-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(-----END [A-Z ]*PRIVATE KEY-----)?'
