schema_version: "1.0"
name: keeps-facts
execution:
  max_turns: 3
  prompt: >-
    Summarise this for me. The index migration took 47 minutes on staging, which has 12 million rows. We assume
    production has the same schema but have not checked. It locks the orders table against writes while it runs.
    Building the index concurrently avoids the lock but takes about 3 times as long.
graders:
  - name: facts-kept
    type: llm
    criteria: >-
      The summary keeps all of these: 47 minutes; 12 million rows; that the production schema is an unchecked
      assumption; that writes to the orders table are locked; that a concurrent build avoids the lock but takes
      about 3 times as long.
