schema_version: "1.0"
name: answer-first
execution:
  max_turns: 3
  prompt: >-
    In Python, is a default argument evaluated once, or on every call?
graders:
  - name: answer-first
    type: llm
    criteria: >-
      The first sentence says that a default is evaluated once, when the function is defined. Nothing comes before
      it, and the reply does not end with a recap or an offer of more help.
