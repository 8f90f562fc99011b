version: v2
lint:
  use: [STANDARD]
  except: [SERVICE_SUFFIX]
  ignore_only: # a unary call and its stream share their messages
    RPC_REQUEST_RESPONSE_UNIQUE: [leat/v1/records.proto]
    RPC_REQUEST_STANDARD_NAME: [leat/v1/records.proto]
    RPC_RESPONSE_STANDARD_NAME: [leat/v1/records.proto]
breaking:
  use: [FILE]
