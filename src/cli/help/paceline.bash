# Completes paceline's commands in bash. The program says what to offer.
# shellcheck shell=bash

# Sets `words` to the line up to the cursor. COMP_WORDS is also split at = and :, which this undoes.
_paceline_split_line() {
  local rest=${COMP_LINE:0:COMP_POINT} piece blanks
  words=("")
  for piece in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    blanks=${rest%%[![:space:]]*}
    [[ -z $blanks ]] || words+=("")
    words[-1]+=${rest:${#blanks}:${#piece}}
    rest=${rest:${#blanks}+${#piece}}
  done
}

_paceline() {
  local words answer paths lead typed=$2 actions=()
  if [[ $3 == *[\<\>] ]]; then
    compopt -o default # The file of a redirection.
    return
  fi
  _paceline_split_line
  mapfile -t answer < <("${1/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
  paths=${answer[0]-} lead=${answer[1]-} answer=("${answer[@]:2}")

  # Bash replaces only what follows an =, unless COMP_WORDBREAKS has been changed.
  [[ $typed == "$lead"* ]] || lead=
  case $paths in
    files) actions=(-f) ;;
    folders) actions=(-d) ;;
  esac
  ((${#actions[@]} == 0)) || compopt -o filenames
  mapfile -t COMPREPLY < <(
    compgen "${actions[@]}" -P "$lead" -W "${answer[*]%%$'\t'*}" -- "${typed#"$lead"}"
  )
  [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}

complete -F _paceline paceline
