tbreak outer
tbreak main.c:21
call outer(1)
locals
print first
run
locals
print last
out
locals
out
print result
call control()
writer level
stub limits returns "abc"
