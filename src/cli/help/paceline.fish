# Completes paceline's commands in fish. The program says what to offer.

function __paceline_answer
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex '^~/' $HOME/ -- $words[1])
    $program __complete $words[2..] "$typed" 2>/dev/null
end

function __paceline_takes_files
    set -l answer (__paceline_answer)
    test "$answer[1]" = files
end

function __paceline_offers
    set -l answer (__paceline_answer)
    string join \n -- "$answer[2]"$answer[3..]
    if test "$answer[1]" = folders
        set -l typed (commandline --current-token --cut-at-cursor)
        set -l lead_length (string length -- "$answer[2]")
        set -l folder (string sub --start (math $lead_length + 1) -- "$typed")
        string join \n -- "$answer[2]"(__fish_complete_directories "$folder")
    end
end

complete --command paceline --no-files --arguments '(__paceline_offers)'
complete --command paceline --force-files --condition __paceline_takes_files
