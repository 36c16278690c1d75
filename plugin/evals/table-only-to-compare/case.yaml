schema_version: "1.0"
name: table-only-to-compare
execution:
  max_turns: 3
  prompt: >-
    Two things. What are the steps to create and activate a Python virtual environment on Linux? And how do JSON,
    YAML and TOML compare on comments, date types and significant indentation?
graders:
  - name: one-table
    type: llm
    criteria: >-
      The comparison of the three formats is a table. The steps for the virtual environment are not in a table.
