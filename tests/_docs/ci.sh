mkdir .job
(cd .job && blessim new s51/echo && blessim test --pin)
blessim new s51/echo

# Runs the job on standard input as its first shard of one, on a suite of its own. `make check-install` also runs
# the steps that install blessim.
cat >job.sh <<'END'
CI_NODE_INDEX=1 CI_NODE_TOTAL=1
command=$(sed -n -e 's/${{[^}]*}}/1/g' -e 's/^.* \(blessim test\)/\1/p')
cd .job
eval "$command"
grep s51/echo junit.xml
rm junit.xml
END
