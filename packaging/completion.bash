# shellcheck shell=bash
_assay() {
  local line=${COMP_LINE:0:COMP_POINT} word
  mapfile -t COMPREPLY < <("$1" --complete "$line" 2>/dev/null)
  # Bash replaces only what follows the last colon or equals sign.
  word=${line##*[[:space:]]}
  COMPREPLY=("${COMPREPLY[@]#"${word%"${word##*[:=]}"}"}")
}
complete -o default -F _assay assay
