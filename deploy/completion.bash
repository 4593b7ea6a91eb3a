# Bash's completion for mpiexec, mpictl and mpid. The words come from each command's own --help.
# shellcheck shell=bash

# Offers those of the words in $1 that fit what has been typed.
_mpid_offer() {
  mapfile -t COMPREPLY < <(compgen -W "$1" -- "${COMP_WORDS[COMP_CWORD]}")
}

# Prints the terms that the command's help lists: "-n, -np N", "--json", "ps".
_mpid_terms() {
  "$@" --help 2>/dev/null | sed -nE 's/^  ([^ ]+( [^ ]+)*).*/\1/p'
}

_mpid_flags() {
  _mpid_terms "$@" | grep '^-' | tr ', ' '\n' | grep -E '^--?[[:alpha:]]' | sort -u
}

_mpid_mpiexec() {
  local values
  values=$(_mpid_terms "$1" | awk -v flag="$3" '/^-/ {
    for (i = 1; i < NF; ++i) if ($i == flag || $i == flag ",") print $NF }')
  if [[ $2 == -* ]]; then
    _mpid_offer "$(_mpid_flags "$1")"
  elif [[ $values == *'|'* ]]; then
    _mpid_offer "$(tr '|' '\n' <<<"${values%%[*}" | grep -x '[a-z]*')"
  elif [[ $values == HOST* ]]; then
    mapfile -t COMPREPLY < <(compgen -A hostname -- "$2")
  elif [[ $2 && $2 != */* && $values != [A-Z]* ]]; then
    mapfile -t COMPREPLY < <(compgen -A command -A file -- "$2")
  fi
}

_mpid_mpictl() {
  local command=("$1")
  ((COMP_CWORD == 1)) || command+=("${COMP_WORDS[1]}")
  if [[ $2 == -* ]]; then
    _mpid_offer "$(_mpid_flags "${command[@]}")"
  elif ((COMP_CWORD == 1)); then
    _mpid_offer "$(_mpid_terms "$1" | grep -o '^[a-z][a-z-]*')"
  elif _mpid_terms "${command[@]}" | grep -q '^JOB'; then
    _mpid_offer "$("$1" ps 2>/dev/null | grep -oE '^[0-9a-f]{8}\b' | uniq)"
  fi
}

_mpid_mpid() {
  if [[ $2 == -* ]]; then _mpid_offer "$(_mpid_flags "$1")"; fi
}

complete -o default -o filenames -F _mpid_mpiexec mpiexec mpirun mpiexec.mpid mpirun.mpid
complete -o default -F _mpid_mpictl mpictl
complete -o default -F _mpid_mpid mpid
