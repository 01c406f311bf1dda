"""`manyturn rehearse`: a run file, scaled down, against stand-ins. docs/paper-run.md says what it proves.

A stand-in for vLLM starts in most jobs, so this file, `replies` and `servers` import no other package.
"""
