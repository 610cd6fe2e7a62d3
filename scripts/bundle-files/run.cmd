@echo off
rem Checks and times Berth on this machine's GPU in ten minutes, and ends in a table for a report.
rem   run [FILE] [OPTIONS]    FILE is by default berth-results.txt. --help lists the options.
setlocal
set "PATH=%~dp0bin;%PATH%"
"%~dp0bin\berth-check.exe" --bundle "%~dp0." %*
exit /b %errorlevel%
