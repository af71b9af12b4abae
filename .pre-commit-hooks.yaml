- id: progmig-check
  name: progmig check
  description: Check that the Paddle models of the repository can reach their targets
  language: python
  entry: progmig check
  args: [., --target, "2.4", --fail-on, blocked]
  # Only its contents and its neighbours tell a program from other JSON, so progmig finds the models itself.
  pass_filenames: false
  files: (?i)(\.(pdmodel|pdiparams|json|zip|tar|tgz|tar\.gz)|(^|/)(__model__|__params__|model|params))$
