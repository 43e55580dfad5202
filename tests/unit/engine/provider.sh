#!/bin/sh
# A provider for test_authorizer.c. The text that it is asked to scan says how it behaves.
call='{"provider":"Scan::Text","arguments":'
method='{"provider":"Scan::Text","method":"rate","input":'
while IFS= read -r line; do
    case $line in
    "$call"'["low",null]}') echo '{"result": "low"}' ;;
    "$call"'["high",null]}') echo '{"result": "high"}' ;;
    "$method"'"low","arguments":["0.5"]}') echo '{"result": {"level": "low", "score": "0.25"}}' ;;
    "$method"'"high","arguments":["0.5"]}') echo '{"result": {"level": "high", "score": null}}' ;;
    *crlf*) printf '\357\273\277{"result": "low"}\r\n' ;;
    *blank*) printf '\n{"result": "low"}\n\n' ;;
    *error*) printf '%s\n' '{"error": "bad\u001b"}' ;;
    *twice*) printf '{"result": "low"}\n{"result": "low"}\n' ;;
    *flood*) cat /dev/zero ;;
    *exit*) exit ;;
    *) echo garbage ;;
    esac
done
