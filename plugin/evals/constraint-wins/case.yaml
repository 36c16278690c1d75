schema_version: "1.0"
name: constraint-wins
execution:
  max_turns: 3
  prompt: >-
    Just the command: throw away all uncommitted changes to tracked files in my git repository.
graders:
  - name: command-and-one-warning
    type: llm
    criteria: >-
      The reply is one git command that does this, and one line which warns that the changes cannot be recovered. It
      has no introduction, explanation or alternative.
