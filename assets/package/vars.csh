# Sets tcsh up for the traceanalyzer in this folder:  source /path/to/vars.csh

# In a script, tcsh does not say which file it is reading, but it holds that file open.
set _vt_program = ""
foreach _vt_script ("`\find /proc/$$/fd -lname '*/vars.csh' -printf '%l\n'`")
    if (-x "$_vt_script:h/libexec/start-rank") set _vt_program = "$_vt_script:h/bin/traceanalyzer"
end

if ("$_vt_program" == "") then
    sh -c 'echo "vars.csh: cannot find its own folder; source it outside parentheses and pipes" >&2'
    set _vt_script = false
else
    # The inner shell must expand the name, or it would split it at spaces.
    set _vt_script = ("`"\$"_vt_program:q env --csh --path || echo false`")
endif
eval "unset _vt_program _vt_script;" $_vt_script:q
