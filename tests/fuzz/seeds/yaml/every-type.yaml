%YAML 1.2
---
plain: [1, +2.5e3, 0x1F, 0o17, true, ~, text]
anchored: &a {quoted: "a\tb\u00e9", tagged: !!str 12}
alias: *a
? block
: - |
    two
    lines
  - >-
    folded  # with a comment
---
- 'second'
