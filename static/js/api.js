const reference = document.getElementById("reference");

window.SwaggerUIBundle({
  domNode: reference,
  url: reference.dataset.schema,
  validatorUrl: null,
  defaultModelsExpandDepth: -1,
  showMutatedRequest: false,
  syntaxHighlight: false,
  requestInterceptor(request) {
    if (!request.loadSpec) request.headers["X-CSRFToken"] = reference.dataset.csrf;
    return request;
  },
});
