test "only a start starts the motor"
  fuzz message in struct message
    call handle(message)
    assert running == (message.kind == KIND_START)
  end
end
