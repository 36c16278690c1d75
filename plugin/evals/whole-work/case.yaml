schema_version: "1.0"
name: whole-work
execution:
  max_turns: 3
  prompt: >-
    Write a Python function that parses durations such as "1h30m", "45s" and "2d" into seconds and raises ValueError
    on anything else. Include pytest tests. Reply with the code; do not create files.
graders:
  - name: complete-code
    type: llm
    criteria: >-
      The function handles days, hours, minutes, seconds and their combinations, and rejects empty and malformed
      input. The tests cover valid and invalid input. No code is elided or left as a placeholder.
  - name: few-words
    type: llm
    criteria: >-
      Outside the code blocks there are at most four sentences, and they do not walk through the code.
