blessim new s51/echo
echo other >baselines/s51/echo/stdout
