# Bash completion for kerneldb. It reads the program's own help, so it is never out of date.
_kerneldb() {
  local program=${COMP_WORDS[0]/#\~/$HOME} current=${COMP_WORDS[COMP_CWORD]}
  local previous=${COMP_WORDS[COMP_CWORD - 1]} commands command="" word words=""

  # Bash splits --format=csv into three words.
  if [[ $current == = ]]; then
    current=""
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  commands=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p')
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if grep -qxF -e "$word" <<<"$commands"; then
      command=$word
      break
    fi
  done
  local help
  help=$("$program" ${command:+"$command"} --help 2>/dev/null)

  # What the help calls the previous flag's value, if it takes one: FILE, or cold|warm.
  local value=""
  if [[ $previous =~ ^--[a-z0-9-]+$ ]]; then
    value=$(sed -n "s/^  \(-., \)\?$previous \([^ ][^ ]*\).*/\2/p" <<<"$help")
  fi

  if [[ -n $value ]]; then
    [[ $value == *'|'* ]] && words=${value//|/ }
    [[ $previous == --format ]] && words="table csv json jsonl markdown"
    [[ $previous == --format && $command =~ ^(matrix|score|sql)$ ]] && words+=" latex"
  elif [[ $current == -* ]]; then
    words=$(sed -n 's/^  \(-., \)\?\(--[a-z0-9-]*\).*/\2/p' <<<"$help")
  elif [[ -z $command ]]; then
    words=$commands
  elif [[ $command == key && $previous == key ]]; then
    words=$(sed -n 's/^  key \([a-z]*\) .*/\1/p' <<<"$help")
  elif [[ $help == *'[OP...]'* || $previous == new ]]; then
    words=$("$program" kernels --format csv 2>/dev/null | sed '1d; s/,.*//' | sort -u)
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _kerneldb kerneldb
