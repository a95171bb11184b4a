-- Runs the program, and writes the mark unless the answer's own lines end it.
local open, exit, getinfo = io.open, os.exit, debug.getinfo

local function mark()
    local channel = open("/dev/fd/3", "w")
    channel:write("<mark>")
    channel:close()
end

function os.exit(...)
    local level, caller = 2, getinfo(2, "Slt")
    while caller and caller.short_src ~= "<file>" and not caller.istailcall do
        level = level + 1  -- luaunit puts a function of its own in between
        caller = getinfo(level, "Slt")
    end
    if caller and caller.short_src == "<file>" and caller.currentline >= <first_test_line> then
        mark()
    end
    exit(...)
end

local program, problem = loadfile("<file>")
if not program then
    io.stderr:write("Syntax error: ", problem, "\n")
    exit(1)
end
program()
mark()
