# shellcheck shell=bash
# `warm_python SCRIPT ARG...` does what `python SCRIPT ARG...` does, in one process that stays for the next call.
# Loading numba and SciPy for each step and each worker would take a third of a small experiment's time.
# Call end_warm_python on exit. It holds descriptors 7 and 8.
warm_pid='' warm_setting=''

warm_python() {
  local pipes setting
  setting=$PWD$(export -p)
  [ "$setting" = "$warm_setting" ] || end_warm_python
  if [ -z "$warm_pid" ]; then
    pipes=$(mktemp -d) && mkfifo "$pipes/calls" "$pipes/answers" || return
    python -P -m emorec.jobs.warm 7<"$pipes/calls" 8>"$pipes/answers" &
    warm_pid=$! warm_setting=$setting
    exec 7>"$pipes/calls" 8<"$pipes/answers"
    rm -r "$pipes"
  fi
  printf '%s\0' $# "$@" >&7
  read -r <&8 || end_warm_python  # No answer means that the script ended the process, with its own exit code.
}

end_warm_python() {
  local pid=$warm_pid
  [ -n "$pid" ] || return 0
  warm_pid=''
  exec 7>&- 8<&-
  wait "$pid"
}
