#compdef paceline
# Completes paceline's commands in zsh. The program says what to offer.

_paceline() {
  local -a answer offers whole unfinished
  local matches=$compstate[nmatches]
  answer=("${(@f)$(${(Q)~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  compset -p ${#answer[2]}

  offers=(${answer[3,-1]/$'\t'/:})
  unfinished=(${(M)offers:#[^:]##=:*})
  whole=(${offers:|unfinished})
  _describe value whole -- unfinished -S ''
  case $answer[1] in
    files) _files ;;
    folders) _path_files -/ ;;
  esac
  ((compstate[nmatches] > matches))
}

# From fpath, this file is the function's first call. Sourced, it must register the function.
if [[ $funcstack[1] == _paceline ]]; then
  _paceline "$@"
else
  compdef _paceline paceline
fi
